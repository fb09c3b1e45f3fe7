// Whatever replaces work can be undone, and each tab has its own.

import assert from "node:assert/strict";
import { gzipSync } from "node:zlib";
import { LOG, PLANS, becomes, file, pageTest } from "./playground.js";

const withCapacity = (capacity) => PLANS.replace("capacity=3", `capacity=${capacity}`);
const isSaved = (tab, text) => becomes(() => tab.page.evaluate((it) => Object.values(localStorage).join().includes(it), text), true);

pageTest("each tab keeps its own config over a reload, and neither pushes out earlier work", async (app) => {
  await app.enter("plan=earlier capacity=77 refill=1", "0,a,GET,/", 0, 0, 1);
  await app.sample("Leases");
  await app.enterExample();
  await isSaved(app, "1100,acme");
  const second = await app.newTab();
  for (let turn = 0; turn < 40; turn += 1) {
    const tab = [app, second][turn % 2];
    await tab.config.fill(withCapacity(100 + turn));
    if (turn % 7 === 0 || turn > 37) await isSaved(tab, `capacity=${100 + turn}`);
  }
  await second.button("Zoom in").click();
  await app.page.reload();
  await second.page.reload();
  await becomes(() => app.config.inputValue(), withCapacity(138));
  await becomes(() => second.config.inputValue(), withCapacity(139));

  await app.choose("Earlier work", /In another tab.*capacity=139/);
  await becomes(() => app.config.inputValue(), withCapacity(139));
  await app.choose("Earlier work", /Before opening a sample.*capacity=77/);
  await becomes(() => app.log.inputValue(), "0,a,GET,/");
});

pageTest("each tab keeps its own file", async (app) => {
  const second = await app.newTab();
  for (const [count, tab] of [app, second].entries()) {
    await tab.config.fill(PLANS);
    await tab.openLog(file(`tab${count}.gz`, gzipSync(LOG + "9000,globex,GET,/\n".repeat(count))));
    await tab.hasKeptFiles(count + 1);
  }
  for (const [count, tab] of [app, second].entries()) {
    await tab.page.reload();
    await tab.hasTotals(3 + count, 1, 1);
  }
});

pageTest("Undo takes back one act, and leaves later edits", async (app) => {
  await app.enterExample();
  await app.openLog(file("other.csv", "0,acme,GET,/\n"));
  await app.hasTotals(1, 0, 0);
  await app.config.fill(withCapacity(9));
  await app.button("Undo").click();
  await app.hasTotals(4, 0, 1);
  assert.deepEqual([await app.config.inputValue(), await app.log.inputValue()], [withCapacity(9), LOG]);
});

pageTest("a tuned point and Unpin can be undone", async (app) => {
  await app.enterExample();
  await app.tab("Tune");
  await app.button("Apply refill 1 and").click();
  await app.hasTotals(4, 0, 1);
  await app.button("Undo").click();
  await becomes(() => app.config.inputValue(), PLANS);

  await app.tab("What if");
  await app.button("Pin as baseline").click();
  await app.config.fill(withCapacity(1));
  await app.page.getByRole("row", { name: "In all" }).getByRole("button").first().click();
  await app.tab("What if");
  await app.button("Unpin").click();
  await becomes(() => app.page.evaluate(() => document.activeElement.ariaLabel), "Comparison");
  await app.tab("Decisions");
  await app.shows("5 decisions");
  await app.choose("Earlier work", "Take back unpinning");
  await app.tab("What if");
  await app.button("Revert").click();
  await becomes(() => app.config.inputValue(), PLANS);
});

pageTest("a pin holds its default plan", async (app) => {
  await app.enterExample();
  await app.page.getByLabel("Default plan").selectOption("pro");
  await app.hasTotals(4, 1, 0);
  await app.tab("What if");
  await app.button("Pin as baseline").click();
  await app.page.getByLabel("Default plan").selectOption("none");
  await becomes(() => app.page.getByRole("row", { name: "stranger" }).getByRole("button").allTextContents(), ["1", "0"]);
  await app.button("Revert").click();
  await app.hasTotals(4, 1, 0);
});

pageTest("a link without a log holds nothing from it, and leaves yours as it is read", async (app, { open }) => {
  await app.enter(PLANS, "0,private-customer,GET,/\n", 0, 0, 1);
  await app.button("private-customer").click();
  await app.table.getByText("0.000 s").click();
  await app.shows("does not list this client");
  const link = await app.share({ withLog: false });

  const fresh = await open(link);
  await fresh.shows("It has no log, so open one of yours");
  await fresh.shows("Drop an access log anywhere");
  await fresh.page.reload();
  await becomes(() => fresh.config.inputValue(), PLANS);
  assert.doesNotMatch(await fresh.page.evaluate(() => Object.values(localStorage).join()), /private-customer/);

  await fresh.log.fill("timestampMs,client,team,method\n0,a,acme,POST\n1,b,acme,POST\n");
  await fresh.chooseColumns({ client: "team" });
  await fresh.hasTotals(1, 1, 0);
  await fresh.page.goto(link);
  await fresh.shows("so yours stays");
  await fresh.isAtRest();
  await fresh.hasTotals(1, 1, 0);
});

pageTest("a result says what it is of, on screen and in exports", async (app) => {
  await becomes(() => app.subject.textContent(), /Sample: A flooding partner/);
  assert.match((await app.download("CSV")).suggestedFilename(), /^sample-.*decisions\.csv$/);
  await app.config.fill(PLANS);
  await app.openLog(file("monday.csv", LOG));
  await app.hasTotals(3, 1, 1);
  await app.openLog(file("tuesday.csv", `${LOG}soon,acme,GET,/\n`));
  await becomes(() => app.subject.textContent(), /monday\.csv Stale/);
  assert.equal((await app.download("CSV")).suggestedFilename(), "stale-monday-decisions.csv");
  await becomes(() => app.alert.textContent(), /has the last good result/);
});

pageTest("another log gets a fresh view", async (app) => {
  await app.enterExample();
  await app.button("Explain first denial").click();
  await app.shows("retry in 900 ms");
  await app.log.fill("0,globex,GET,/\n5,globex,GET,/\n");
  await app.shows("2 decisions");
  await app.shows("Choose a decision");
});
