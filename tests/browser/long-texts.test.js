import assert from "node:assert/strict";
import { PLANS, becomes, file, lines, pageTest } from "./playground.js";

const FOLDED = "Only the first lines are shown";
const row = (n) => `${n * 1000},globex,GET,/é`;
const shownLines = async (app) => (await app.log.inputValue()).trimEnd().split("\n").length;

async function openLong(app, log = lines(5000, row)) {
  await app.config.fill(PLANS);
  await app.openLog(file("long.csv", log));
  await app.shows(FOLDED);
}

pageTest("a long log is folded, and stays whole through an edit, a link and a reload", async (app, { open }) => {
  await openLong(app);
  await app.hasTotals(5000, 0, 0);
  assert.equal(await shownLines(app), 200);

  await app.log.press("Control+End");
  await app.page.keyboard.insertText("\n199000,stranger,GET,/");
  await app.hasTotals(5000, 0, 1);
  assert.equal(await shownLines(app), 201);
  const colleague = await open(await app.share({ withLog: true }));
  await colleague.hasTotals(5000, 0, 1);

  await app.page.reload();
  await app.hasTotals(5000, 0, 1);
  await app.button("Show all").click();
  await becomes(() => shownLines(app), 5001);
});

pageTest("a click on a bad row past the fold unfolds the log, and goes there", async (app) => {
  await openLong(app, lines(5000, (n) => (n === 4000 ? "4000000,globex,FETCH,/" : row(n))));
  await app.button("error at line 4001").click();
  await becomes(() => app.log.evaluate((area) => area.value.slice(area.selectionStart, area.selectionEnd)), "FETCH");
  await app.page.keyboard.insertText("GET");
  await app.hasTotals(5000, 0, 0);
});

pageTest("replacing all that is shown replaces the folded lines too, and can be undone", async (app) => {
  await openLong(app);
  await app.log.fill(lines(300, row));
  await app.hasTotals(300, 0, 0);
  await app.button("Undo").last().click();
  await app.hasTotals(5000, 0, 0);
  await app.shows(FOLDED);
});

pageTest("a long paste takes the place of the selection, and is folded", async (app) => {
  await app.enter(PLANS, `0,stranger,GET,/é\n${row(0)}\n9000000,stranger,GET,/\n`, 1, 0, 2);
  await app.log.evaluate((area) => area.setSelectionRange(area.value.indexOf("0,globex"), area.value.indexOf("9000000")));
  await app.paste(lines(5000, row).replaceAll("\n", "\r\n"));
  await app.hasTotals(5000, 0, 2);
  await app.shows(FOLDED);
  assert.equal(await shownLines(app), 200);
});

pageTest("closed options are out of the layout, so that a long log is selected at once", async (app) => {
  const displays = await app.page.locator("details:not([open])").evaluateAll((all) => all.map((it) => getComputedStyle(it, "::details-content").display));
  assert.deepEqual(displays, ["none", "none"]);
});
