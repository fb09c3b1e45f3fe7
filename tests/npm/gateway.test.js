import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { describe, test } from "node:test";
import { PLANS, gatewayOf, policyOf, tokenweir, withFields } from "./package.js";

const { Gateway, ParseError } = tokenweir;
const bucket = { kind: "tokenBucket", capacity: 10, refill: 1 };

describe("the shared scenarios", () => {
  // Each gateway has lease ids of its own, so that it can refuse another's.
  const comparable = (decision) => ({ ...decision, leaseId: decision.leaseId?.length });
  const scenarios = JSON.parse(readFileSync(new URL("../../crates/core/tests/engine/scenarios.json", import.meta.url)));
  for (const { name, policy, steps } of scenarios) {
    test(name, () => {
      const [quick, detailed, mixed] = [0, 1, 2].map(() => new Gateway(JSON.stringify(policy)));
      for (const { request, want } of steps) {
        const { timestampMs, ...attributes } = request;
        const decision = quick.handle(withFields({ timestampMs, attributes }));
        assert.deepEqual(decision, { ...decision, ...want });
        // The other way across the boundary, with every field as an attribute, gives the same object.
        assert.deepEqual(comparable(detailed.handle({ timestampMs, attributes }, {})), comparable(decision));
        assert.deepEqual(comparable(mixed.handle({ timestampMs, attributes })), comparable(decision));
      }
    });
  }
});

test("a decision is a plain object, with null for what does not apply", () => {
  const gateway = new Gateway(PLANS);
  const post = (timestampMs) => gateway.handle({ timestampMs, client: "tiny", method: "POST", path: "/" });
  const rest = { limit: 3, remaining: 1, delayMs: 0, shadowDenied: [], degraded: false };
  assert.deepEqual(post(0), { ...rest, allowed: true, reason: "OK", resetAfterMs: 2000, retryAfterMs: null, rule: null });
  assert.deepEqual(post(100), {
    ...rest,
    allowed: false,
    reason: "RATE_LIMITED",
    resetAfterMs: 1900,
    retryAfterMs: 900,
    rule: "starter",
  });
  assert.equal(gateway.handle({ client: "stranger" }).reason, "UNKNOWN_CLIENT");
  assert.equal(new Gateway("{}").handle({}).remaining, null);
});

test("stats and levels change nothing", () => {
  const gateway = new Gateway(PLANS);
  assert.deepEqual(gateway.stats("tiny"), { allowed: 0, denied: 0 });
  assert.equal(gateway.stats("stranger"), null);
  for (const timestampMs of [0, 0]) gateway.handle({ timestampMs, client: "tiny", method: "PUT" });

  assert.equal(gateway.levels("tiny", 60_000)[0].tokens, 3);
  assert.equal(gateway.levels("tiny")[0].tokens, 3);
  const [level] = gateway.levels({ client: "tiny", timestampMs: 500 });
  assert.deepEqual(level, { ...level, rule: "starter", key: { client: "tiny" }, remaining: 1, tokens: 1.5, limit: 3 });
  assert.deepEqual(gateway.stats("tiny"), { allowed: 1, denied: 1 });
});

test("explanations and headers come on request", () => {
  const gateway = gatewayOf({ burst: { ...bucket, key: ["__proto__"] } });
  const request = { timestampMs: 0, cost: 6, attributes: JSON.parse('{"__proto__": "x"}') };
  gateway.handle(request);
  const { explanation, headers } = gateway.handle(request, { explain: true, headers: true });
  assert.deepEqual(explanation, [{ ...explanation[0], rule: "burst", cost: 6, before: 4, after: 4, verdict: "deny" }]);
  assert.deepEqual(Object.entries(explanation[0].key), [["__proto__", "x"]]);
  assert.deepEqual(headers, {
    "retry-after": "2",
    "ratelimit-policy": '"burst";q=10;w=10',
    ratelimit: '"burst";r=4;t=2;a=4;w=2',
  });
});

test("a lease is released once", () => {
  const gateway = gatewayOf({ inFlight: { kind: "concurrency", limit: 1 } });
  const ask = () => gateway.handle({ timestampMs: 0, client: "a" });
  const { leaseId } = ask();
  assert.equal(ask().allowed, false);
  gateway.release(leaseId);
  assert.equal(ask().allowed, true);
  gateway.release(leaseId);
  assert.equal(ask().allowed, false);
});

test("giving back and a new config both work on usage", () => {
  const gateway = gatewayOf({ burst: bucket });
  const ask = (cost) => gateway.handle({ timestampMs: 0, client: "a", cost });
  ask(10);
  gateway.giveBack({ timestampMs: 0, client: "a", cost: 2 });
  gateway.setConfig(policyOf({ first: { ...bucket, capacity: 99 }, burst: { ...bucket, capacity: 20 } }));
  assert.equal(ask(0).remaining, 12);
  assert.equal(ask(13).rule, "burst");
  assert.throws(() => gateway.setConfig("{"), ParseError);
  assert.equal(ask(0).remaining, 12);
});

test("replay carries usage on, and a bad log charges nothing", () => {
  const gateway = new Gateway(PLANS);
  const decisions = [];
  assert.throws(() => gateway.replay("0,tiny,PUT,/\n1,tiny,FETCH,/", { decisions }), { name: "ParseError", line: 2 });
  const totals = gateway.replay("0,tiny,PUT,/\n1,stranger,GET,/", { decisions });
  assert.deepEqual(totals, { ...totals, allowed: 1, rateLimited: 0, unknownClient: 1, skippedRows: 0 });
  assert.equal(gateway.replay("2,tiny,PUT,/", { decisions }).rateLimited, 1);
  assert.deepEqual(
    decisions.map(({ reason }) => reason),
    ["OK", "UNKNOWN_CLIENT", "RATE_LIMITED"],
  );
});

test("every text is a key of its own, and a number is its text", () => {
  const gateway = gatewayOf({ once: { kind: "fixedWindow", limit: 1, window: "1d", key: ["client", "org"] } });
  const ask = (client, org) => gateway.handle({ timestampMs: 0, client, attributes: { org } }).allowed;
  const long = "x".repeat(1000);
  const keys = [["a"], ["A"], ["š"], ["é", "😀"], ["ab", "c"], ["a", "bc"], ["__proto__"], ["\0"], [long], [`${long}y`]];
  for (const allowed of [true, false]) {
    for (const key of keys) assert.equal(ask(...key), allowed, String(key));
  }
  assert.deepEqual([ask(42, 7), ask("42", "7")], [true, false]);
});

test("each character of an id counts, at any length and in any script", () => {
  const gateway = gatewayOf({ once: { kind: "fixedWindow", limit: 1, window: "1d" } });
  const ids = Array.from({ length: 40 }, (_, last) => "a".repeat(last + 1)).flatMap((id) => [
    id,
    // The low byte of "š" is that of "a".
    ...[...id].flatMap((_, at) => ["b", "\0", "š", "á"].map((other) => id.slice(0, at) + other + id.slice(at + 1))),
  ]);
  for (const client of ids) {
    assert.equal(gateway.handle({ timestampMs: 0, client, method: "GET" }).allowed, true, client);
    assert.deepEqual(gateway.stats(client), { allowed: 1, denied: 0 }, client);
  }
});

test("a field that one config never reads counts under the next", () => {
  for (const field of ["path", "ip", "target"]) {
    const once = { kind: "fixedWindow", limit: 1, window: "1d" };
    const gateway = gatewayOf({ once });
    const ask = () => ["/a", "/b"].map((value) => gateway.handle({ timestampMs: 0, client: "a", [field]: value }).allowed);
    assert.deepEqual(ask(), [true, false], field);
    gateway.setConfig(policyOf({ once: { ...once, key: [field] } }));
    assert.deepEqual(ask(), [true, true], field);
  }
});

test("a request at the limits of size is decided", () => {
  const gateway = gatewayOf({ bucket: { ...bucket, key: ["255"] } });
  const attributes = Object.fromEntries(Array.from({ length: 256 }, (_, index) => [index, "x".repeat(253)]));
  assert.equal(gateway.handle({ attributes }).allowed, true);
  assert.equal(gateway.handle({ client: "x".repeat(65_536) }).allowed, true);
});

test("idle keys are forgotten on the real clock, and only there", (t) => {
  let now = 1e12;
  t.mock.method(performance, "now", () => now);
  const [live, timed] = [gatewayOf({ bucket }), gatewayOf({ bucket })];
  for (let index = 0; index < 20_000; index++, now += 1000) {
    live.handle({ client: index });
    timed.handle({ client: index, timestampMs: now });
  }
  assert.ok(live.keyCount < 1000, `${live.keyCount} keys are kept`);
  assert.equal(timed.keyCount, 20_000);
});

describe("a step of the system's clock", () => {
  function clockAt(t, wallMs) {
    const clock = { wallMs, steadyMs: 0 };
    t.mock.method(Date, "now", () => clock.wallMs + clock.steadyMs);
    t.mock.method(performance, "now", () => clock.steadyMs);
    return clock;
  }

  test("neither stops a refill nor gives one", (t) => {
    const [clock, gateway] = [clockAt(t, 1e12), gatewayOf({ bucket })];
    gateway.handle({ client: "a", cost: 10 });
    for (const [index, stepMs] of [-3_600_000, 7_200_000].entries()) {
      clock.wallMs += stepMs;
      clock.steadyMs += 1000;
      assert.equal(gateway.levels("a")[0].remaining, index + 1);
    }
  });

  test("opens no window on the clock before its time", (t) => {
    const clock = clockAt(t, Date.UTC(2026, 0, 1, 23, 59, 54));
    const gateway = gatewayOf({ daily: { kind: "fixedWindow", limit: 1, window: "1d", align: "clock" } });
    assert.equal(gateway.handle({ client: "a" }).resetAfterMs, 6000);
    clock.wallMs -= 2000;
    const allowedAfter = (steadyMs) => Object.assign(clock, { steadyMs }) && gateway.handle({ client: "a" }).allowed;
    assert.deepEqual([1000, 7999, 8000, 9000].map(allowedAfter), [false, false, true, false]);
  });
});

test("a request with no client is its address", () => {
  const gateway = gatewayOf({ bucket: { ...bucket, capacity: 1 } });
  const allowed = ["192.0.2.1", "192.0.2.2", "192.0.2.1:80"].map((ip) => gateway.handle({ ip, timestampMs: 0 }).allowed);
  assert.deepEqual(allowed, [true, true, false]);
});

test("decisions stay right while the engine's memory grows", () => {
  const gateway = gatewayOf({ bucket });
  for (let index = 0; index < 200_000; index++) {
    assert.equal(gateway.handle({ client: index, timestampMs: 0, cost: index % 10 }).remaining, 10 - (index % 10));
  }
});

describe("a wrong argument is named, and charges nothing", () => {
  const gateway = gatewayOf({ bucket });
  const tooMany = Object.fromEntries(Array.from({ length: 257 }, (_, index) => [index, "x"]));
  const manyShort = Object.fromEntries(Array.from({ length: 256 }, (_, index) => [index, "x".repeat(20)]));
  const calls = [
    [TypeError, "request", () => gateway.handle()],
    [TypeError, "request", () => gateway.handle(null)],
    [TypeError, "request", () => gateway.handle("acme")],
    [TypeError, "request", () => gateway.handle([])],
    [TypeError, "request", () => gateway.giveBack(Promise.resolve({}))],
    [TypeError, "clientId", () => gateway.handle({ clientId: "a" })],
    [TypeError, "client", () => gateway.handle({ client: {} })],
    [TypeError, "timestampMs", () => gateway.handle({ timestampMs: new Date() })],
    [TypeError, "timestampMs", () => gateway.handle({ timestampMs: 5n })],
    [TypeError, "cost", () => gateway.handle({ cost: "many" })],
    [TypeError, "attributes", () => gateway.handle({ attributes: new Map() })],
    [TypeError, "attributes.org", () => gateway.handle({ attributes: { org: true } })],
    [TypeError, "explian", () => gateway.handle({}, { explian: true })],
    [TypeError, "client", () => gateway.stats()],
    [TypeError, "leaseId", () => gateway.release()],
    [TypeError, "config", () => new Gateway({ rules: {} })],
    [TypeError, "log", () => gateway.replay()],
    [TypeError, "decisions", () => gateway.replay("", { decisions: true })],
    [RangeError, "timestampMs", () => gateway.handle({ timestampMs: NaN })],
    [RangeError, "timestampMs", () => gateway.handle({ timestampMs: -1 })],
    [RangeError, "timestampMs", () => gateway.handle({ timestampMs: 1e15 })],
    [RangeError, "timestampMs", () => gateway.levels("a", 0.5)],
    [RangeError, "cost", () => gateway.handle({ cost: 1.5 })],
    [RangeError, "cost", () => gateway.handle({ cost: "1.5" })],
    [RangeError, "durationMs", () => gateway.handle({ durationMs: "-1" })],
    [RangeError, "cost", () => gateway.giveBack({ cost: Infinity })],
    [RangeError, "client", () => gateway.handle({ client: NaN })],
    [RangeError, "client", () => gateway.handle({ client: "\ud800" })],
    [RangeError, "path", () => gateway.handle({ path: "/".repeat(65_537) })],
    [RangeError, "path", () => gateway.handle({ path: "/\ud800" })],
    [TypeError, "ip", () => gateway.handle({ ip: [] })],
    [RangeError, "target", () => gateway.handle({ client: "x".repeat(40_000), target: "x".repeat(40_000) })],
    [RangeError, "request", () => gateway.handle({ client: "x".repeat(65_536), attributes: manyShort })],
    [RangeError, "attributes", () => gateway.handle({ attributes: tooMany })],
    [RangeError, "resource", () => gateway.handle({ resource: "apj" })],
    [RangeError, "leaseId", () => gateway.release("nonsense")],
  ];
  for (const [type, field, call] of calls) {
    test(String(call).slice("() => ".length), () => {
      assert.throws(call, (error) => error.constructor === type && error.message.includes(field));
      assert.equal(gateway.handle({ timestampMs: 0, cost: 0 }).remaining, 10);
    });
  }
});
