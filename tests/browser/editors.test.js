import assert from "node:assert/strict";
import { LOG, PLANS, becomes, pageTest } from "./playground.js";

const selection = (editor) => editor.evaluate((area) => area.value.slice(area.selectionStart, area.selectionEnd));

pageTest("it opens on a sample with its results, and updates as you type", async (app) => {
  assert.match(await app.status.textContent(), /^[1-9]\d* allowed, [1-9]\d* rate-limited, [1-9]\d* unknown$/);
  await becomes(async () => (await app.laneNames())[0], "bulk-sync");

  await app.enterExample();
  await app.config.press("Control+End");
  await app.config.pressSequentially("client=stranger plan=pro");
  await app.hasTotals(4, 1, 0);
  assert.equal(await app.config.inputValue(), `${PLANS}client=stranger plan=pro`);
});

pageTest("all of a config's errors are listed and marked, and the last good result stays as stale", async (app) => {
  await app.enterExample();
  await app.config.fill(`${PLANS}client=😀 plan=gold\nplan=free capacity=0 refill=1 colour=red\n`);

  await app.shows("Stale");
  await app.hasTotals(3, 1, 1);
  const marks = () => app.page.locator("mark").evaluateAll((all) => all.map((mark) => `${mark.className} ${mark.dataset.text}`));
  await becomes(marks, ["error gold", "error 0", "warning colour"]);
  await app.button("error at line 6:15").click();
  await becomes(() => selection(app.config), "gold");

  await app.config.fill(PLANS);
  await app.page.getByText("Stale").waitFor({ state: "detached" });
});

pageTest("a click on a bad row far down the log goes there", async (app) => {
  await app.enterExample();
  await app.log.fill(`${LOG}${"2000,acme,GET,/\n".repeat(2000)}3000,acme,FETCH,/\n`);

  await app.log.evaluate((area) => area.scrollTo(0, 0));
  await app.button("error at line 2007:11").click();
  await becomes(() => selection(app.log), "FETCH");
  await app.page.locator(".line.error[data-number='2007']").waitFor();
  assert.ok((await app.page.locator(".line").count()) < 100, "only the lines on screen are painted");
});

pageTest("both forms of config are highlighted", async (app) => {
  const keys = () => app.page.locator(".editor").first().locator(".key").allTextContents();
  await app.config.fill("plan=a capacity=1 refill=1");
  await becomes(keys, ["plan", "capacity", "refill"]);
  await app.config.fill('// policy\n{ "rules": {} }');
  await becomes(keys, ['"rules"']);
});

pageTest("markup in an id, a path or a plan is shown as text", async (app) => {
  const [id, path] = ["<img/src/onerror=alert(1)>", "/<script>alert(2)</script>"];
  await app.config.fill(`plan=<b>x</b> capacity=1 refill=1\nclient=${id} plan=<b>x</b>`);
  await app.log.fill(`0,${id},POST,${path}`);

  await becomes(() => app.rows(), [["0.000 s", id, `POST ${path}`, "rate-limited", "<b>x</b>", "1", "never"]]);
  await becomes(() => app.laneNames(), [id]);
  await app.button("Explain first denial").click();
  await becomes(() => app.explanation.textContent(), /<img\/src.*<b>x<\/b>.*<script>/);
  assert.equal(await app.page.locator("main :is(img, script)").count(), 0);
});

pageTest("an empty log says what to do next", async (app) => {
  await app.log.fill("");
  await app.hasTotals(0, 0, 0);
  await app.shows("Drop an access log anywhere");
  await app.enterExample();
});
