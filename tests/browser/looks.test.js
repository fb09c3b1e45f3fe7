import assert from "node:assert/strict";
import axe from "axe-core";
import { PLANS, becomes, eventually, pageTest } from "./playground.js";

async function isAccessibleAndFits({ page }, state) {
  const { violations } = await page.evaluate("axe.run({ resultTypes: ['violations'] })");
  const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
  assert.deepEqual(serious.flatMap(({ id, nodes }) => nodes.map((node) => `${id}: ${node.html} ${node.failureSummary}`)), [], state);
  assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), `${state} overflows`);
}

for (const [colorScheme, width] of [["light", 1440], ["dark", 1440], ["light", 390], ["dark", 390]]) {
  pageTest(`axe finds nothing serious in the ${colorScheme} theme at ${width} pixels`, async (app) => {
    await app.page.evaluate(axe.source);
    await app.button("Explain first denial").click();
    await app.shows("retry in");
    await app.page.getByText("Reading options").click();
    await isAccessibleAndFits(app, "decisions");

    await app.choose("Samples", "A password guesser");
    await app.button("203.0.113.66 for").click();
    await becomes(() => app.page.locator(".levels-bar .name").textContent(), "203.0.113.66");
    await app.button("Explain first denial").click();
    await app.shows("begins a ban");
    await isAccessibleAndFits(app, "a ban");

    await app.choose("Samples", "Crawlers");
    await becomes(() => app.status.textContent(), /blocked/);
    await app.button("203.0.113.66").click();
    await becomes(() => app.page.locator(".levels-bar .name").textContent(), "203.0.113.66");
    await app.button("Explain first denial").click();
    await app.shows("denied before any rule");
    await isAccessibleAndFits(app, "a blocked request");

    await app.tab("What if");
    await app.button("Pin as baseline").click();
    await app.page.getByRole("slider").first().press("ArrowLeft");
    await app.shows("Newly denied");
    await app.button("Samples").click();
    await isAccessibleAndFits(app, "sliders and a menu");

    await app.button("Leases").press("Escape");
    await app.tab("Tune");
    await app.shows("Set by");
    await app.config.fill(`${PLANS}plan=x colour=red`);
    await app.shows("Stale");
    await isAccessibleAndFits(app, "tuning and errors");

    await app.button("Share").click();
    await isAccessibleAndFits(app, "the dialog");
  }, { colorScheme, viewport: { width, height: 900 } });
}

pageTest("the chosen theme repaints the charts, and is remembered", async (app) => {
  await app.button("Dark theme").click();
  await eventually(async () => assert.notEqual((await app.paintedAt("Decisions of each client", "allowed")).length, 0));
  await app.page.reload();
  await becomes(() => app.page.locator("html").getAttribute("data-theme"), "dark");
});

pageTest("on a dense screen a canvas has a pixel for each of the screen's", async (app) => {
  await becomes(() => app.lanes.evaluate((canvas) => canvas.width / canvas.clientWidth), 2);
}, { deviceScaleFactor: 2 });

pageTest("the keyboard alone finds a client and a decision, and moves between the tabs", async (app) => {
  await app.enterExample();
  const press = async (...keys) => {
    for (const key of keys) await app.page.keyboard.press(key);
  };
  await app.page.getByLabel("Find a client").focus();
  await press("Tab", "ArrowDown", "ArrowDown", "Enter");
  await becomes(() => app.column("Client"), ["globex"]);
  await app.page.getByLabel("Visible range").focus();
  await press("Tab", "ArrowDown");
  await app.shows("which leaves 9");
  await app.page.getByRole("tab", { name: "Decisions" }).focus();
  await press("ArrowRight", "Tab", "ArrowRight");
  await becomes(() => app.config.inputValue(), /capacity=4/);
});
