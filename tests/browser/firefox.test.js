// The main paths, in Firefox.

import assert from "node:assert/strict";
import { gzipSync } from "node:zlib";
import { LOG, PLANS, becomes, eventually, file, pageTest } from "./playground.js";

const FIREFOX = { browser: "firefox" };

pageTest("a log is replayed, drawn, explained, tuned and shared", async (app, { open }) => {
  assert.match(await app.page.evaluate(() => navigator.userAgent), /Firefox/);
  await app.enterExample();
  await eventually(async () => assert.notDeepEqual(await app.paintedAt("Decisions of each client", "rate-limited"), []));
  await app.button("Explain first denial").click();
  await app.shows("POST costs 2, the bucket held 1.1, retry in 900 ms");
  await (await open(await app.share({ withLog: true }))).shows("retry in 900 ms");

  await app.tab("Tune");
  await app.button("Apply refill 1 and capacity 5").click();
  await app.hasTotals(4, 0, 1);
  await app.button("Undo").click();
  await becomes(() => app.config.inputValue(), PLANS);
}, FIREFOX);

pageTest("a file is inspected, given a draft, and kept over a reload", async (app) => {
  await app.openLog(file("requests.csv.gz", gzipSync(LOG)));
  await app.button("Draft a policy").click();
  await app.hasTotals(5, 0, 0);
  await app.hasKeptFiles(1);
  await app.page.reload();
  await app.hasTotals(5, 0, 0);
  await becomes(() => app.subject.textContent(), /requests\.csv\.gz/);
}, FIREFOX);
