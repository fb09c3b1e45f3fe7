import assert from "node:assert/strict";
import { PLANS, becomes, file, lines, pageTest } from "./playground.js";

const row = (n) => `${n * 1000},globex,GET,/é`;
const shownLines = async (app) => (await app.log.inputValue()).trimEnd().split("\n").length;

async function openLong(app, log = lines(5000, row)) {
  await app.config.fill(PLANS);
  await app.openLog(file("long.csv", log));
  await app.button("Show all").waitFor();
}

pageTest("a long log is folded, and is whole in a link, after a reload and for a click", async (app, { open }) => {
  await openLong(app);
  await app.hasTotals(5000, 0, 0);
  assert.equal(await shownLines(app), 200);
  const colleague = await open(await app.share({ withLog: true }));
  await colleague.hasTotals(5000, 0, 0);
  await colleague.button("Show all").click();
  await becomes(() => shownLines(colleague), 5000);

  await app.page.reload();
  await app.hasTotals(5000, 0, 0);
  await app.log.evaluate((area) => area.scrollTo(0, 100 * 18));
  await app.log.click({ position: { x: 1, y: 15 } });
  await app.page.keyboard.type("#");
  await app.hasTotals(4999, 0, 0);
  assert.equal(await app.log.inputValue(), lines(5000, (n) => (n === 100 ? "#" : "") + row(n)));
});

pageTest("the keyboard's undo, cut and paste have all of a folded log", async (app) => {
  await openLong(app);
  for (const [away, back] of [["Delete", "Control+z"], ["Control+x", "Control+v"]]) {
    await app.hasTotals(5000, 0, 0);
    await app.log.press("Control+a");
    await app.log.press(away);
    await app.hasTotals(0, 0, 0);
    await app.log.press(back);
  }
  await app.hasTotals(5000, 0, 0);
});

pageTest("a click on a bad row past the fold unfolds the log, and goes there", async (app) => {
  await openLong(app, lines(5000, (n) => (n === 4000 ? "4000000,globex,FETCH,/" : row(n))));
  await app.button("error at line 4001").click();
  await becomes(() => app.log.evaluate((area) => area.value.slice(area.selectionStart, area.selectionEnd)), "FETCH");
  await app.page.keyboard.insertText("GET");
  await app.hasTotals(5000, 0, 0);
});

pageTest("what is selected whole before the log unfolds is replaced whole", async (app) => {
  await openLong(app);
  await app.log.fill(lines(300, row));
  await app.hasTotals(300, 0, 0);
});

pageTest("a long paste over everything is folded, and can be undone", async (app) => {
  await app.enter(PLANS, `${row(0)}\n5,stranger,GET,/\n`, 1, 0, 1);
  await app.log.press("Control+a");
  await app.paste(lines(5000, row).replaceAll("\n", "\r\n"));
  await app.hasTotals(5000, 0, 0);
  assert.equal(await shownLines(app), 200);
  await app.button("Undo").last().click();
  await app.hasTotals(1, 0, 1);
});

pageTest("closed options are out of the layout, so that a long log is selected at once", async (app) => {
  const displays = await app.page.locator("details:not([open])").evaluateAll((all) => all.map((it) => getComputedStyle(it, "::details-content").display));
  assert.deepEqual(displays, ["none", "none"]);
});
