import assert from "node:assert/strict";
import { LOG, PLANS, becomes, file, pageTest, tokenweir } from "./playground.js";

pageTest("a slider rewrites its number and nothing else, and replays", async (app) => {
  await app.enterExample();
  await app.tab("What if");
  await app.page.getByRole("slider", { name: "starter capacity" }).press("ArrowRight");
  await app.hasTotals(3, 1, 1);
  await app.page.getByRole("spinbutton", { name: "starter refill" }).fill("250");
  await app.page.getByRole("slider", { name: "pro capacity" }).press("Home");

  await app.hasTotals(4, 0, 1);
  const expected = PLANS.replace("capacity=3   refill=1", "capacity=4   refill=250").replace("capacity=10", "capacity=1");
  assert.equal(await app.config.inputValue(), expected);
});

pageTest("an override in a policy has sliders of its own", async (app) => {
  await app.choose("Samples", "Peak hours");
  const before = await app.config.inputValue();
  await app.tab("What if");
  await app.page.getByRole("slider", { name: "emails refill in override 1" }).fill("9");

  await becomes(() => app.config.inputValue(), before.replace('"refill": 3', '"refill": 10'));
  await becomes(() => app.status.textContent(), / 0 rate-limited/);
});

pageTest("a pinned config shows who is newly denied or allowed, as `diff` does", async (app) => {
  const changed = PLANS.replace("client=globex plan=pro", "").replace("capacity=3", "capacity=9");
  await app.enterExample();
  await app.tab("What if");
  await app.button("Pin as baseline").click();
  await app.shows("Every request is decided the same");
  await app.config.fill(changed);

  const diff = JSON.parse(tokenweir("diff", file("old", PLANS), file("new", changed), file("log", LOG), "--format", "json"));
  const comparison = app.page.getByRole("region", { name: "Comparison" });
  const cells = async () => (await comparison.locator("tbody :is(th, td)").allTextContents()).join(" ");
  await becomes(cells, `In all, 2 clients ${diff.newlyDenied} ${diff.newlyAllowed} globex 1 0 acme 0 1`);

  await comparison.getByRole("row", { name: "acme" }).getByRole("button", { name: "1" }).click();
  await becomes(() => app.column("Time"), ["0.100 s"]);
  await app.tab("What if");
  await app.button("Revert").click();
  await becomes(() => app.config.inputValue(), PLANS);
});

pageTest("a click on the curve applies the limit that `tune` gives", async (app) => {
  await app.enterExample();
  await app.tab("Tune");
  const report = JSON.parse(tokenweir("tune", file("log", LOG), "--config", file("plans", PLANS), "--refill", "1", "--format", "json"));
  assert.equal(report.options[0].capacity, 5);

  await app.button("Apply refill 1 and capacity 5").click();
  await app.hasTotals(4, 0, 1);
  assert.equal(await app.config.inputValue(), PLANS.replace("capacity=3", "capacity=5"));
  await app.page.getByLabel("Plan or rule to tune").selectOption("pro");
  await app.button("Apply refill 2 and capacity 1").click();
  await becomes(() => app.config.inputValue(), /plan=pro capacity=1 refill=2/);
});

pageTest("a tuned rule whose keys pass between overrides denies nothing", async (app) => {
  await app.choose("Samples", "Peak hours");
  await becomes(() => app.laneNames(), ["newsletter", "receipts"]);
  await app.tab("Tune");
  await app.button("Apply refill 5 and").click();
  await becomes(() => app.status.textContent(), / 0 rate-limited/);
});
