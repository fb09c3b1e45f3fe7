import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { becomes, eventually, file, pageTest, policy, tokenweir } from "./playground.js";

const POLICY = `{
  "rules": {
    "failures": { "kind": "tokenBucket", "capacity": 2, "refill": 1, "ban": { "for": "4s" } }
  },
  "resources": {
    "login": { "countIf": { "status": 401 }, "finalCost": { "sum": ["weight"] }, "rules": ["failures"] }
  }
}`;

/** From 1 s to 3 s kim is in debt, and from 2 s to 6 s banned. */
const LOGINS = `timestampMs,client,method,path,durationMs,status,weight
0,kim,POST,/login,1000,401,5
500,lee,POST,/login,0,200,1
2000,kim,POST,/login,0,401,1
5000,kim,POST,/login,0,200,1
10000,kim,POST,/login,0,200,1
`;

async function enterLogins(app) {
  await app.config.fill(POLICY);
  await app.log.fill(LOGINS);
  await app.hasTotals(3, 2, 0);
}

/** Waits until a colour reaches from one second of the log to another, and no further. */
function isPainted(app, chart, colour, seconds) {
  return eventually(async () => {
    const places = await app.paintedAt(chart, colour);
    const ends = [places[0], places.at(-1)].map((place) => place * 10);
    assert.ok(ends.every((end, at) => Math.abs(end - seconds[at]) < 0.3), `${colour} in ${chart}: ${ends}`);
  });
}

pageTest("a decision log's resets, credits and bans are made again", async (app) => {
  const check = { clientId: "acme", method: "GET", path: "/", allowed: true, reason: "OK", attributes: {} };
  const change = (event, more) => ({ event, rule: "daily", key: { client: "acme" }, ...more });
  const rows = [check, change("credit", { amount: 1 }), check, change("reset"), check, change("reset"), change("ban", { forMs: 9000 }), check];
  const log = rows.map((row, at) => `${JSON.stringify({ version: 1, timestampMs: 1_772_409_600_001 + at, ...row })}\n`).join("");
  await app.enter(policy({ daily: { kind: "fixedWindow", limit: 1, window: "1d", ban: { for: "1m" } } }), log, 3, 1, 0);
});

pageTest("a ban is drawn as a span, named in the totals and listed by a click", async (app, { open }) => {
  await enterLogins(app);
  await isPainted(app, "Decisions of each client", "banned", [2, 6]);
  await isPainted(app, "Token level of failures", "banned", [2, 6]);
  await becomes(() => app.column("Decision"), ["allowed", "allowed", "banned", "banned", "allowed"]);
  await app.shows("1 ban of 1 client");

  await app.button("kim for 4 s").click();
  await becomes(() => app.column("Time"), ["2.000 s", "5.000 s"]);
  await app.button("Share").click();
  await app.page.getByLabel("Include the log").check();
  const other = await open(await app.page.getByLabel("Link").inputValue());
  await becomes(() => other.column("Decision"), ["banned", "banned"]);
});

pageTest("debt is drawn from the finish that makes it", async (app) => {
  await enterLogins(app);
  await eventually(async () => assert.ok(Math.abs((await app.paintedAt("Token level of failures", "rate-limited"))[0] - 0.1) < 0.03));
  const chart = app.page.getByRole("img", { name: "Token level of failures" });
  await chart.hover({ position: { x: (await chart.boundingBox()).width * 0.15, y: 30 } });
  await becomes(() => app.page.locator(".reading").textContent(), /^−[\d.]+ of 2$/);
});

pageTest("an explanation gives the final cost, the debt and the ban", async (app) => {
  await enterLogins(app);
  const expected = {
    "0.000 s": /login finished.*ends after 1 s, and finalCost applies, so it is charged 5 in place of 1.*status=401/s,
    "0.500 s": /countIf does not hold, so it is charged 0 in place of 1/,
    "2.000 s": /banned kim.*was 1 in debt.*begins a ban of 4 s\. The ban ends at 6\.000 s/s,
    "5.000 s": /banned for another 1 s.*The ban ends at 6\.000 s/s,
  };
  for (const [time, words] of Object.entries(expected)) {
    await app.table.getByText(time, { exact: true }).click();
    await becomes(() => app.explanation.textContent(), words);
  }
});

pageTest("a slider and a tuned point each end the ban", async (app) => {
  await enterLogins(app);
  await app.tab("What if");
  await app.page.getByRole("spinbutton", { name: "failures capacity" }).fill("9");
  await app.hasTotals(5, 0, 0);
  assert.equal(await app.config.inputValue(), POLICY.replace('"capacity": 2', '"capacity": 9'));
  assert.equal(await app.button("kim for").count(), 0);

  await enterLogins(app);
  await app.tab("Tune");
  await app.button("Apply refill 1 and").click();
  await app.hasTotals(5, 0, 0);
});

for (const [title, sign] of [["A password guesser", "203.0.113.66 for 1 h 20 min"], ["An LLM budget", "code-agent"]]) {
  pageTest(`${title} is decided as on the command line`, async (app) => {
    await app.choose("Samples", title);
    await app.shows(sign);
    const files = [file("sample.jsonc", await app.config.inputValue()), file("sample.csv", await app.log.inputValue())];
    const decisions = file("sample-decisions.csv", "");
    const { allowed, rateLimited } = JSON.parse(tokenweir("replay", ...files, "--format", "json", "--decisions", decisions));
    await app.hasTotals(allowed, rateLimited, 0);
    assert.equal(String(await app.exported("CSV")), readFileSync(decisions, "utf8"));
  });
}
