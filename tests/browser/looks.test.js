import assert from "node:assert/strict";
import axe from "axe-core";
import { PLANS, becomes, eventually, file, lines, pageTest, policy } from "./playground.js";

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

    await app.sample("A password guesser");
    await app.button("203.0.113.66 for").click();
    await becomes(() => app.page.locator(".levels-bar .name").textContent(), "203.0.113.66");
    await app.button("Explain first denial").click();
    await app.shows("begins a ban");
    await isAccessibleAndFits(app, "a ban");

    await app.sample("Crawlers");
    // The last sample has this client too, and its lanes stay until the new ones come.
    await app.page.locator(".lane", { hasText: /203\.0\.113\.66.*blocked/ }).click();
    await app.page.locator(".levels-bar", { hasText: /203\.0\.113\.66.*blocked/ }).waitFor();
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

    await app.button("Inspect").click();
    await app.shows("Who stands apart");
    await isAccessibleAndFits(app, "an inspection");

    await app.button("Columns…").click();
    await isAccessibleAndFits(app, "the columns");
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

/** Whether all of an element is in the window, with nothing over it and none of its text cut off. It runs in the page. */
function isWholeInView(element) {
  const { left, right, top, bottom } = element.getBoundingClientRect();
  const isOnTop = (y) => element.contains(document.elementFromPoint((left + right) / 2, y));
  return right - left > 0 && isOnTop(top + 2) && isOnTop(bottom - 2) && element.scrollWidth <= element.clientWidth + 1;
}

pageTest("a long id stays whole in the chosen lane, beside a large count", async (app) => {
  const id = "3f2b8c1e-9d4a-4e7b-8a60-5c1d2e3f4a5b";
  await app.enter(policy({ r: { kind: "fixedWindow", limit: 1, window: "1m" } }), `0,${id},GET,/\n`.repeat(1201), 1, 1200, 0);
  await becomes(() => app.page.locator('.lane[aria-pressed="true"] .name').evaluate(isWholeInView), true);
}, { viewport: { width: 1280, height: 720 } });

for (const [width, height] of [[1280, 720], [1366, 650], [390, 844]]) {
  pageTest(`a window of ${width} by ${height} shows the denying rule, whole ids and every option`, async (app) => {
    const isWhole = (part) => becomes(() => part.evaluate(isWholeInView), true);
    await app.sample("A shared organisation quota");
    await app.button("Explain first denial").click();
    await isWhole(app.explanation.locator("li.rate-limited p").last());

    const id = "198.18.100.123";
    await app.enter(policy({ "per-address": { kind: "fixedWindow", limit: 1, window: "1s" } }), `0,${id},GET,/\n1,${id},GET,/\n`, 1, 1, 0);
    await app.button("Dismiss").click();
    const parts = [app.page.locator(".lane .name"), app.table.getByText(id), ...(width > 390 ? [app.table.getByText("per-address")] : [])];
    for (const part of parts.map((it) => it.last())) {
      await part.scrollIntoViewIfNeeded();
      await isWhole(part);
    }
    for (const fold of await app.page.locator("details").all()) {
      await fold.locator("summary").click();
      for (const control of await fold.locator("input, select, button").all()) {
        await control.focus();
        await isWhole(control);
      }
    }
  }, { viewport: { width, height } });
}

pageTest("a laptop window shows every control beside a long error, under a folded log and a preview", async (app) => {
  await app.config.fill(policy({ r: { kind: "fixedWindow", limit: 1, window: "1s", key: ["ip"] } }));
  for (const [rows, bar] of [[4000, app.button("Show all")], [40_000, app.page.getByText("Preview of the first lines")]]) {
    await app.openLog(file("long.csv", `time,client,method,path\n${lines(rows, (n) => `${1_700_000_000_000 + n},acme,GET,/`)}`));
    await bar.waitFor();
    await app.button("Choose the columns").waitFor();
    for (const part of [app.button("Choose the columns"), ...(await app.page.locator(".pane summary").all())]) {
      await becomes(() => part.evaluate(isWholeInView), true);
    }
  }
}, { viewport: { width: 1366, height: 650 } });
