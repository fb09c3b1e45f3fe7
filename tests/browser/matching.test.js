import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { becomes, eventually, file, pageTest, tokenweir } from "./playground.js";

const POLICY = `{
  "rules": {
    "burst": { "kind": "tokenBucket", "capacity": 2, "refill": 1, "key": [{ "attribute": "ip", "v4": 24 }] },
    "daily": { "kind": "calendarWindow", "period": "day", "zone": "Asia/Tokyo", "limit": { "from": "quota", "default": 50 } }
  },
  "resources": {
    "staff": { "match": { "ip": "192.0.2.0/24" }, "action": "exempt" },
    "greek": { "match": { "agent": { "regex": "^\\\\p{Greek}+\\\\b", "ignoreCase": true } }, "action": "block" },
    "trial": { "match": { "agent": { "prefix": "curl" } }, "action": "block", "shadow": true },
    "static": { "group": "site", "match": { "path": { "suffix": ".css" } }, "rules": [] },
    "other": { "group": "site", "rules": ["burst", "daily"] }
  }
}`;

const VISITS = `timestampMs,ip,method,path,agent,quota
0,192.0.2.1,GET,/,Ωμέγα,
100,203.0.113.9,GET,/,Ωμέγα,
200,198.51.100.1,GET,/a.css,firefox,
300,198.51.100.1,GET,/,curl,
400,198.51.100.2,GET,/,firefox,7
500,198.51.100.1,GET,/,firefox,
`;

async function enterVisits(app) {
  await app.config.fill(POLICY);
  await app.log.fill(VISITS);
  await becomes(() => app.status.textContent(), "4 allowed, 1 rate-limited, 0 unknown, 1 blocked");
}

pageTest("a blocked request is drawn, listed, filtered and exported", async (app) => {
  await enterVisits(app);
  await becomes(() => app.column("Decision"), ["allowed", "blocked", "allowed", "shadow-denied", "allowed", "rate-limited"]);
  for (const chart of ["Decisions of each client", "All decisions in the whole log", "All decisions in view"]) {
    await eventually(async () => {
      const places = await app.paintedAt(chart, "blocked");
      assert.ok(places.length > 0 && places.every((place) => Math.abs(place - 0.21) < 0.03), `${chart}: ${places}`);
    });
  }
  await app.page.getByLabel("Filter by reason").selectOption("Blocked");
  await becomes(() => app.rows(), [["0.100 s", "203.0.113.9", "GET /", "blocked", "greek", "0", "never"]]);
  await app.page.getByLabel("Filter by reason").selectOption("Any reason");
  await app.page.getByLabel("Filter by rule").selectOption("trial");
  await becomes(() => app.column("Time"), ["0.300 s"]);

  const decisions = file("decisions.csv", "");
  tokenweir("replay", file("policy.json", POLICY), file("visits.csv", VISITS), "--decisions", decisions);
  assert.equal(String(await app.exported("CSV")), readFileSync(decisions, "utf8"));
});

pageTest("an explanation says what exempted, blocked or hid, and by which network a key goes", async (app) => {
  await enterVisits(app);
  const expected = {
    "0.000 s": /staff exempt.*passes and meets no rule.*ip=192\.0\.2\.1/s,
    "0.100 s": /greek block.*denied before any rule.*agent=Ωμέγα/s,
    "0.200 s": /Resource static of group site, which hides other/,
    "0.300 s": /trial block, shadow.*would be blocked.*burst token bucket, ip=198\.51\.100\.0\/24/s,
    "0.400 s": /daily calendar window.*the window had 7 of 7 left/s,
  };
  for (const [time, words] of Object.entries(expected)) {
    await app.page.getByLabel("Filter by client").fill("");
    await app.table.getByText(time).click();
    await becomes(() => app.explanation.textContent(), words);
  }
});

pageTest("sliders, a comparison and tuning work on a policy with actions and a supplied limit", async (app) => {
  await enterVisits(app);
  await app.tab("Tune");
  await app.button("Apply refill 1 and capacity 3").click();
  await becomes(() => app.status.textContent(), "5 allowed, 0 rate-limited, 0 unknown, 1 blocked");

  await app.tab("What if");
  await app.button("Pin as baseline").click();
  await app.page.getByRole("spinbutton", { name: "daily default limit" }).fill("1");
  const changed = POLICY.replace('"capacity": 2', '"capacity": 3').replace('"default": 50', '"default": 1');
  await becomes(() => app.config.inputValue(), changed);
  await app.config.fill(changed.replace("Greek", "Han"));

  await app.hasTotals(5, 1, 0);
  const comparison = app.page.getByRole("region", { name: "Comparison" });
  const cells = async () => (await comparison.locator("tbody :is(th, td)").allTextContents()).join(" ");
  await becomes(cells, "In all, 2 clients 1 1 198.51.100.1 1 0 203.0.113.9 0 1");
});

pageTest("the sample with crawlers has the command line's totals, and a link keeps its filter", async (app, { open }) => {
  await app.choose("Samples", "Crawlers");
  await becomes(() => app.status.textContent(), /blocked/);
  const files = [file("crawlers.jsonc", await app.config.inputValue()), file("site.csv", await app.log.inputValue())];
  const { allowed, rateLimited, blocked } = JSON.parse(tokenweir("replay", ...files, "--format", "json"));
  assert.equal(await app.status.textContent(), `${allowed} allowed, ${rateLimited} rate-limited, 0 unknown, ${blocked} blocked`);

  await app.page.getByLabel("Filter by reason").selectOption("Blocked");
  await app.shows(`${blocked} decisions`);
  await app.button("Share").click();
  await app.page.getByLabel("Include the log").check();
  const other = await open(await app.page.getByLabel("Link").inputValue());
  await other.shows(`${blocked} decisions`);
});
