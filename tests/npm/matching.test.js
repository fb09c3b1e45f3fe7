import assert from "node:assert/strict";
import { test } from "node:test";
import express from "express";
import { serve } from "../support/serve.js";
import { gatewayOf, tokenweir } from "./package.js";

const { Gateway, expressMiddleware, fetchHandler, replay } = tokenweir;
const blocking = (match) => gatewayOf({}, { resources: { free: { rules: [] }, unwanted: { match, action: "block" } } });
const SITE = JSON.stringify({
  rules: { daily: { kind: "calendarWindow", period: "day", limit: 1 } },
  resources: {
    bots: { match: { userAgent: { contains: "bot", ignoreCase: true } }, action: "block" },
    scripts: { match: { userAgent: { regex: "^curl/\\d" } }, action: "block", shadow: true },
    static: { group: "site", match: { path: { suffix: ".css" } }, rules: [] },
    other: { group: "site", rules: ["daily"] },
  },
});

test("a block sees every field, and is the same with and without options", () => {
  for (const [match, request] of [
    [{ ip: "203.0.113.0/24" }, { client: "a", ip: "203.0.113.9" }],
    [{ ip: { prefix: "2001:db8" } }, { client: "a", ip: "2001:DB8::1" }],
    [{ path: { not: { not: { suffix: ".php" } } } }, { path: "/x.php" }],
    [[{ client: "nobody" }, { target: { regex: "^root$" } }], { target: "root" }],
    [{ method: { equals: "TRACE" } }, { method: "trace" }],
    [{ cost: { min: 9 } }, { cost: 9 }],
    [{ durationMs: { min: 9 } }, { durationMs: 9 }],
    [{ status: { min: 400, max: 499 } }, { attributes: { status: 404 } }],
  ]) {
    const gateway = blocking(match);
    const decision = gateway.handle(request);
    assert.deepEqual(decision, { ...decision, allowed: false, reason: "BLOCKED", rule: "unwanted", remaining: 0, retryAfterMs: null });
    assert.deepEqual(gateway.handle(request, {}), decision);
    assert.equal(gateway.handle({ client: "a" }).reason, "OK");
  }
});

test("keys by network and supplied limits see their fields", () => {
  const limit = { from: "target", default: 1 };
  const gateway = gatewayOf({ net: { kind: "fixedWindow", limit, window: "1d", key: [{ attribute: "ip", v4: 24 }] } });
  const left = (ip) => gateway.handle({ client: "a", ip, target: 5 }).remaining;
  assert.deepEqual(["192.0.2.1", "192.0.2.2", "192.0.3.1"].map(left), [4, 3, 4]);
  assert.throws(() => gateway.handle({ target: "lots" }), /`target` is `lots`/);
});

test("a decision names shadow blocks, and its explanation the resources", () => {
  const gateway = new Gateway(SITE);
  assert.deepEqual(gateway.handle({ attributes: { userAgent: "curl/8" } }).shadowDenied, ["scripts"]);
  assert.deepEqual(gateway.handle({ path: "/a.css" }, { explain: true }).resources, [
    { name: "static", action: null, shadow: false, group: "site", hid: ["other"] },
  ]);
  const log = "timestampMs,client,path,userAgent\n1,a,/,AnyBot";
  assert.deepEqual(replay(SITE, log).blocks, { bots: { denied: 1, clients: { a: 1 } } });
  assert.equal(gateway.replay(log).blocked, 1);
});

test("a calendar follows the system's clock after a step", (t) => {
  let wallMs = Date.UTC(2026, 0, 1, 10);
  t.mock.method(Date, "now", () => wallMs);
  t.mock.method(performance, "now", () => 0);
  const gateway = new Gateway(SITE);
  wallMs = Date.UTC(2026, 0, 1, 23);
  assert.equal(gateway.handle({ client: "a" }).resetAfterMs, 3_600_000);
});

test("both kinds of middleware give the user agent, and answer a block with 403", async (t) => {
  const identify = () => ({ client: "a", attributes: { plan: "pro" } });
  const server = await serve(express().use(expressMiddleware(new Gateway(SITE)), (_, response) => response.end()), "/");
  t.after(server.close);
  for (const send of [fetch, fetchHandler(new Gateway(SITE), () => new Response(), { identify })]) {
    const from = (agent) => send(new Request(server.url, { headers: { "user-agent": agent } }));
    const blocked = await from("AnyBot/2");
    assert.deepEqual([blocked.status, blocked.headers.has("retry-after"), (await blocked.json()).reason], [403, false, "BLOCKED"]);
    assert.equal((await from("Firefox")).status, 200);
  }
});

test("a user agent from identify replaces the header's", async () => {
  const identify = () => ({ client: "a", attributes: { userAgent: "verified" } });
  const send = fetchHandler(new Gateway(SITE), () => new Response(), { identify });
  assert.equal((await send(new Request("http://localhost/", { headers: { "user-agent": "bot" } }))).status, 200);
});

test("fetchHandler refuses a block list that would see no address", () => {
  assert.throws(() => fetchHandler(blocking({ ip: "203.0.113.0/24" }), () => new Response()), /needs options.identify/);
});
