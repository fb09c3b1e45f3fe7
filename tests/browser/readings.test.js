// What the charts, the table and the explanations say can be checked by hand.

import assert from "node:assert/strict";
import { PLANS, becomes, eventually, lines, pageTest, policy, requestsAt } from "./playground.js";

const [HOUR, MONDAY] = [3_600_000, 1_772_409_600_000];
const bucket = (capacity, more = {}) => ({ kind: "tokenBucket", capacity, refill: 1, ...more });
const window = (limit, length, more = {}) => ({ kind: "fixedWindow", limit, window: length, ...more });

async function explainsFirstDenial(app, words) {
  await app.button("Explain first denial").click();
  await becomes(() => app.explanation.textContent(), words);
}

pageTest("a shared key is read under the chosen client's own limit", async (app) => {
  const quota = window(2, "1h", { key: [], overrides: [{ when: { client: "web" }, limit: 1250 }] });
  await app.enter(policy({ quota }), "0,acme,GET,/\n100,web,GET,/\n200,web,GET,/\n1000,acme,GET,/\n", 3, 1, 0);
  await app.reads("quota", 0.6, "0 of 2");
  await app.page.locator(".lane", { hasText: "web" }).click();
  await app.reads("quota", 0.6, "1,247 of 1,250");
});

pageTest("a schedule is read before the first request, and where it lifts the limit", async (app) => {
  const overrides = [{ when: { time: { from: "09:00", to: "17:00" } }, capacity: 2 }, { when: { time: { from: "17:00", to: "20:00" } }, unlimited: true }];
  await app.enter(policy({ pace: bucket(10, { overrides }) }), `0,early,GET,/\n${requestsAt(12 * HOUR, 12 * HOUR, 12 * HOUR, 24 * HOUR)}`, 4, 1, 0);
  await app.reads("pace", 6.5 / 24, "10 of 10");
  await app.reads("pace", 10 / 24, "2 of 2");
  await app.reads("pace", 18.5 / 24, "no limit");
});

pageTest("a queue is explained and drawn by its wait, and held requests are counted", async (app) => {
  const config = policy({ queue: { kind: "leakyBucket", rate: 1, maxDelay: "2s" } }, { cost: { methods: { POST: 3 }, default: 1 } });
  await app.enter(config, "6000,a,GET,/\n6100,a,POST,/\n6200,a,GET,/\n", 2, 1, 0);
  await explainsFirstDenial(app, /a wait of 3\.8 s, which is over the maxDelay of 2 s/);
  await app.reads("queue", 0.75, /^waits 3\.8\d* s of 2 s$/);
  await app.button("1 request held").click();
  await becomes(() => app.column("Retry in"), ["held 900 ms"]);
  await eventually(async () => assert.notDeepEqual(await app.paintedAt("Decisions of each client", "held"), []));
});

pageTest("a late row is shown where it was decided", async (app) => {
  await app.enter(policy({ pace: bucket(2) }), requestsAt(0, 8000, 8000, 4000, 5000), 3, 2, 0);
  await explainsFirstDenial(app, /decided at 8\.000 s/);
  await eventually(async () => assert.ok((await app.paintedAt("Token level of pace", "rate-limited"))[0] > 0.95));
});

pageTest("a denial's ring is at its own level, and only in the chart of its own key", async (app) => {
  const week = lines(7, (day) => `${MONDAY + day * 24 * HOUR},acme,GET,/a\n${MONDAY + day * 24 * HOUR + 9},acme,GET,/b`);
  await app.enter(policy({ hourly: window(1, "1h", { key: ["path"] }) }), `${MONDAY - 5},acme,GET,/a\n${MONDAY - 4},acme,GET,/a\n${week}`, 14, 2, 0);
  await explainsFirstDenial(app, /0 of 1/);
  /** How far down each chart its widest stretch in the ring's colour is, if that is wider than the cursor's line. */
  const rings = () => app.page.locator(".track canvas").evaluateAll((charts) => charts.map((canvas) => {
    const red = parseInt(getComputedStyle(canvas).getPropertyValue("--text").slice(1, 3), 16);
    const rows = Array.from({ length: canvas.height }, (_, y) => canvas.getContext("2d").getImageData(0, y, 30, 1).data);
    const widths = rows.map((row) => row.filter((value, at) => at % 4 === 0 && Math.abs(value - red) < 4 && row[at + 2] < 70 && row[at + 3] > 200).length);
    return Math.max(...widths) > 3 ? widths.indexOf(Math.max(...widths)) / canvas.height : null;
  }));
  await eventually(async () => {
    const [own, other] = await rings();
    assert.ok(own > 0.7 && other === null, `${own}, ${other}`);
  });
});

pageTest("the count under the pointer follows a zoom by the wheel", async (app) => {
  await app.enter(PLANS, lines(10, (n) => `${n * 10},acme,GET,/`) + requestsAt(600_000), 4, 7, 0);
  await app.lanes.hover({ position: { x: (await app.lanes.boundingBox()).width * 0.0146 + 2, y: 12 } });
  await becomes(() => app.page.locator(".cursor").textContent(), /7 rate-limited/);
  for (let turn = 0; turn < 8; turn += 1) await app.page.mouse.wheel(0, -300);
  await eventually(async () => assert.doesNotMatch(await app.page.locator(".cursor").textContent(), /rate-limited/));
});

pageTest("waits and levels are exact, and the longest of two waits is named", async (app) => {
  await app.enter(policy({ second: bucket(1), slow: window(1, "2m") }), requestsAt(0, 100, 960), 1, 2, 0);
  await explainsFirstDenial(app, /The longest wait counts, which is that of slow: 1 min 59\.9 s/);
  assert.deepEqual(await app.page.getByLabel("Filter by rule").locator("option").allTextContents(), ["Any rule", "second (2)", "slow (2)"]);
  await app.table.getByText("0.960 s").click();
  await becomes(() => app.explanation.textContent(), /the bucket held 0\.96/);

  await app.sample("Leases");
  await explainsFirstDenial(app, /at most/);
});

pageTest("a log of several days has dates, in the zone that is chosen", async (app) => {
  await app.enter(PLANS, requestsAt(MONDAY + 5, MONDAY + 50 * HOUR), 2, 0, 0);
  await becomes(() => app.column("Time"), ["Mar 2 00:00:00.005", "Mar 4 02:00:00.000"]);
  await app.setOption("Replay options", "Show times in", "America/New_York");
  await becomes(() => app.column("Time"), ["Mar 1 19:00:00.005", "Mar 3 21:00:00.000"]);

  await app.setOption("Replay options", "Show times in", "UTC");
  await app.log.fill(requestsAt(MONDAY + 6, MONDAY + HOUR));
  await becomes(() => app.page.locator(".axis .gutter").textContent(), "2026-03-02 UTC");
});

pageTest("a chosen denial stays in view under zoom, and a count lists all that it counts", async (app) => {
  await app.enter(PLANS, lines(40, (n) => `${n * 1000},acme,GET,/`), 40, 0, 0);
  await app.tab("What if");
  await app.button("Pin as baseline").click();
  await app.config.fill(policy({ each: window(1, "2s") }));
  await app.hasTotals(20, 20, 0);
  await explainsFirstDenial(app, /1\.000 s/);
  await app.page.getByRole("group", { name: "Timeline" }).pressSequentially("+++");
  await becomes(() => app.inView(), /^5\.\d+ s$/);
  await becomes(() => app.table.locator("[aria-selected=true] td").first().textContent(), "1.000 s");

  await app.tab("What if");
  await app.page.getByRole("row", { name: "In all" }).getByRole("button", { name: "20" }).click();
  await app.shows("20 decisions");
});

pageTest("a mark in the overview chooses its decision, whatever the filter", async (app) => {
  await app.enterExample();
  await app.page.getByLabel("Filter by reason").selectOption("Allowed");
  const overview = app.page.getByRole("img", { name: "All decisions in the whole log" });
  await overview.click({ position: { x: ((await overview.boundingBox()).width * 116.5) / 1133, y: 8 } });
  await app.shows("retry in 900 ms");
  await becomes(() => app.table.locator("[aria-selected=true] td").first().textContent(), "0.100 s");
  await app.shows("1 of 2 clients throttled");
});

pageTest("a tap on a level chart gives its reading", async (app) => {
  await app.enterExample();
  await app.page.getByRole("img", { name: "Token level of starter" }).tap();
  await becomes(() => app.page.locator(".reading").textContent(), /^1\.5\d* of 3$/);
}, { hasTouch: true, viewport: { width: 390, height: 844 } });

pageTest("a number box says what it takes, and a missing brace is found where it is missing", async (app) => {
  await app.enterExample();
  await app.tab("What if");
  for (const typed of ["0", "-3", "2.5"]) {
    await app.page.getByRole("spinbutton", { name: "starter capacity" }).fill(typed);
    await becomes(() => app.alert.textContent(), /It stays 3\. Enter a whole number/);
  }
  await app.config.fill(policy({ one: bucket(1), two: bucket(2) }).replace("  },", "  ,"));
  await becomes(() => app.page.locator(".problems").first().textContent(), /^error at line [3-8]:.*\}/);
});
