// From a log to a policy: Inspect, lanes, conditions, retries, Tune and reports.

import assert from "node:assert/strict";
import { becomes, eventually, file, lines, pageTest, policy, tokenweir } from "./playground.js";

const MONDAY = 1_772_409_600_000;

/** Sixty people who load a page now and then, and a scraper. */
const SITE = `timestampMs,ip,method,path,userAgent\n${lines(6000, (n) => {
  const [time, person] = [MONDAY + n * 200, Math.floor(n / 40)];
  return n % 40 < 4 ? `${time},198.51.100.${person % 60},GET,/page/${n % 4},Firefox` : `${time},203.0.113.7,GET,/item/${n},scrapy`;
})}`;

const PACE = policy({ pace: { kind: "tokenBucket", capacity: 5, refill: 1, key: ["ip"] } });
const report = (...args) => JSON.parse(tokenweir(...args, "--format", "json"));

async function openSite(app, config = PACE) {
  const files = [file("policy.json", config), file("site.csv", SITE)];
  const { allowed, rateLimited } = report("replay", ...files);
  await app.config.fill(config);
  await app.openLog(files[1]);
  await app.hasTotals(allowed, rateLimited, 0);
  return files;
}

pageTest("a log with no config is inspected, and one click takes the command line's draft", async (app) => {
  const log = file("site.csv", SITE);
  await app.openLog(log);
  const inspection = app.page.getByRole("region", { name: "Inspection" });
  await becomes(() => inspection.textContent(), /6,000 requests from 61 clients.*stands apart203\.0\.113\.7.*\/item\/\{id\}5,400.*scrapy5,400/s);

  await becomes(() => app.subject.textContent(), /site\.csv Sample config/);

  await app.button("Draft a policy").click();
  const draft = file("draft.jsonc", "");
  tokenweir("inspect", log, "--draft", draft);
  const { allowed, rateLimited } = report("replay", draft, log);
  await app.hasTotals(allowed, rateLimited, 0);
  await app.shows("1 of 61 clients throttled");
  await app.config.fill(`// mine\n${await app.config.inputValue()}`);
  await app.button("Undo").click();
  await app.shows("Your later edits to that text are under Earlier work");
  await inspection.waitFor();
});

pageTest("lanes go by any attribute, and a lane filters the table", async (app) => {
  await openSite(app);
  const expected = { route: ["/item/{id}", "/page/{id}"], userAgent: ["scrapy", "Firefox"], rule: ["pace", "(none)"] };
  for (const [attribute, names] of Object.entries(expected)) {
    await app.page.getByLabel("Lanes by").selectOption(attribute);
    await becomes(() => app.laneNames(), names);
  }
  await app.page.getByLabel("Lanes by").selectOption("userAgent");
  await app.page.locator(".lane", { hasText: "Firefox" }).click();
  await app.shows("600 decisions");
});

pageTest("conditions and retries give the command line's totals, and are named beside them", async (app) => {
  const files = await openSite(app);
  await app.setOption("Replay options", "Clients retry after", "1s,2s");
  const retried = report("replay", ...files, "--retry", "1s,2s");
  await app.hasTotals(retried.allowed, retried.rateLimited, 0);
  await app.shows(`${retried.retries.sent.toLocaleString("en")} retries`);
  await eventually(async () => assert.notDeepEqual(await app.paintedAt("All decisions in view", "retried"), []));

  await app.setOption("Replay options", "Leave out rows where", "userAgent=scrapy");
  await app.hasTotals(600, 0, 0);
  await becomes(() => app.subject.textContent(), /userAgent=scrapy.*5,400 rows left out/);
  assert.match(String(await app.exported("Report as Markdown")), /Options: .*userAgent=scrapy/);
  await app.setOption("Replay options", "Only rows where", "path=/nowhere");
  await app.hasTotals(0, 0, 0);
  await becomes(() => app.page.locator(".track").count(), 0);
  await app.setOption("Replay options", "Only rows where", "path");
  await app.shows("Stale");
  await app.button("Reset").click();
  await app.shows("6,000 decisions");
});

pageTest("a window is tuned against who is hurt, and a link keeps the choice", async (app, { open }) => {
  await openSite(app, policy({ pace: JSON.parse(PACE).rules.pace, hourly: { kind: "fixedWindow", limit: 3, window: "1h", key: ["ip"] } }));
  await app.tab("Tune");
  await app.page.getByLabel("Plan or rule to tune").selectOption("hourly");
  await app.page.getByLabel("Share of the keys to spare").selectOption("95%");
  await app.tab("What if");
  await app.tab("Tune");
  const other = await open(await app.share({ withLog: true }));
  for (const each of [app, other]) {
    await each.page.locator(".point.spares").click();
    await becomes(() => each.config.inputValue(), /"limit": 12,/);
    await each.shows("1 of 61 clients throttled");
  }
});

pageTest("a bucket is tuned by route, and its override can be tuned in turn", async (app) => {
  const config = JSON.parse(PACE);
  config.rules.pace.key = ["ip", "resource"];
  config.resources = { items: { match: { path: "/item/{id}" }, rules: ["pace"] }, pages: { match: { path: "/page/{id}" }, rules: ["pace"] } };
  await openSite(app, JSON.stringify(config, null, 1));
  await app.tab("Tune");
  await app.page.getByLabel("By route").check();
  await becomes(() => app.page.getByLabel("Plan or rule to tune").locator("option:checked").textContent(), /items/);
  await app.button("Apply refill 5 and").click();
  await app.hasTotals(6000, 0, 0);
  assert.match(await app.config.inputValue(), /"overrides".*"resource": "items"/s);
});

pageTest("the reports are the command line's", async (app) => {
  const [config, log] = await openSite(app);
  const figures = (text) => String(text).split("\n").filter((line) => line.startsWith("|"));
  assert.deepEqual(figures(await app.exported("Report as Markdown")), figures(tokenweir("replay", config, log, "--format", "markdown")));
  assert.match(String(await app.exported("Report as HTML")), /<svg.*203\.0\.113\.7.*site\.csv/s);
});
