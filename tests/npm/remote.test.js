import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import express from "express";
import { serve } from "../support/serve.js";
import { startService } from "../support/service.js";
import { policyOf, tokenweir } from "./package.js";

const { Gateway, RemoteGateway, expressMiddleware, fetchHandler, setOutcome } = tokenweir;
const TEN_A_DAY = policyOf({ daily: { kind: "slidingWindow", limit: 10, window: "1d" } });
/** So long that a loaded machine is never taken for a failure. */
const PATIENT = { onFailure: "deny", timeoutMs: 60_000 };

async function service(t, config, variables) {
  const started = await startService(config, variables);
  t.after(started.stop);
  return started;
}

async function app(t, ...handlers) {
  const server = await serve(express().set("env", "test").use(...handlers, (_, response) => response.send("hello")));
  t.after(server.close);
  return server.url;
}

const times = (count, act) => Promise.all(Array.from({ length: count }, (_, index) => act(index)));

async function eventually(holds) {
  for (const deadline = performance.now() + 30_000; !(await holds()); await sleep(10)) assert.ok(performance.now() < deadline, String(holds));
}

test("three Express apps admit the limit between them, with the headers of a local gateway", async (t) => {
  const { url } = await service(t, TEN_A_DAY);
  const apps = await times(3, () => app(t, expressMiddleware(new RemoteGateway(url, PATIENT))));
  const first = await fetch(apps[0], { headers: { "user-agent": "é".repeat(9000) } });
  const { headers } = new Gateway(TEN_A_DAY).handle({ client: "a" }, { headers: true });
  assert.deepEqual(Object.keys(headers).map((name) => [name, first.headers.get(name)]), Object.entries(headers));

  const responses = await times(29, (index) => fetch(apps[index % 3]));
  assert.deepEqual([200, 429].map((status) => responses.filter((it) => it.status === status).length), [9, 20]);
  assert.ok(responses.every((it) => it.ok !== it.headers.has("retry-after")));
});

test("concurrent calls share a batch, and a bad request fails alone", async (t) => {
  const gateway = new RemoteGateway((await service(t, TEN_A_DAY)).url, PATIENT);
  const calls = t.mock.method(globalThis, "fetch");
  const decisions = await times(2500, (index) => gateway.handle({ client: `c${index % 100}` }));
  assert.deepEqual([decisions.filter((it) => it.allowed).length, calls.mock.callCount()], [1000, 3]);

  const faults = { 2: { resource: "apj" }, 5: { cost: -1 }, 6: { timestampMs: 5 }, 7: { path: "/".repeat(20_000) } };
  const results = await times(9, (index) => gateway.handle({ client: "new", ...faults[index] }).then((it) => it.remaining, String));
  assert.match(results[2], /^RangeError: the resource `apj` is not defined/);
  assert.match(results.slice(5, 8).join(), /^RangeError: cost.*,TypeError: .*timestampMs.*,RangeError: request is too long/);
  assert.equal(calls.mock.callCount(), 4);
  assert.deepEqual(results.filter(Number.isInteger).toSorted(), [5, 6, 7, 8, 9]);
});

test("it explains, releases, finishes and gives back", async (t) => {
  const rules = { open: { kind: "concurrency", limit: 1, leaseTtl: "1h" }, words: { kind: "fixedWindow", limit: 100, window: "1d" } };
  const resources = { hold: { match: { path: "/hold" }, rules: ["open"] }, write: { match: { path: "/write" }, finalCost: { sum: ["words"] }, rules: ["words"] } };
  const gateway = new RemoteGateway((await service(t, policyOf(rules, { resources }))).url, PATIENT);
  const [hold, write] = ["/hold", "/write"].map((path) => ({ client: "a", path }));
  const { leaseId } = await gateway.handle(hold);
  assert.equal((await gateway.handle(hold, { explain: true })).explanation[0].rule, "open");
  await gateway.release(leaseId);
  assert.ok((await gateway.handle(hold)).allowed);

  const written = (await gateway.handle(write)).leaseId;
  assert.deepEqual([await gateway.finish(written, { words: 40 }), await gateway.finish(written, { words: 40 })], [true, false]);
  await gateway.giveBack({ ...write, cost: 10 });
  const left = async () => (await gateway.handle({ ...write, cost: 0 })).remaining;
  assert.equal(await left(), 70);
  for (const bad of ["", "..", "nonsense"]) await assert.rejects(gateway.release(bad), RangeError);

  const handler = fetchHandler(gateway, (request) => (setOutcome(request, { words: 25 }), new Response("hi")), { identify: () => ({ client: "a" }) });
  assert.equal(await (await handler(new Request("http://app.example/write"))).text(), "hi");
  await eventually(async () => (await left()) === 45);
  assert.throws(() => fetchHandler(gateway, () => new Response()), /needs options.identify/);
});

test("a request that is too long gets 431, and one that a later step denies holds no lease", async (t) => {
  const rules = { open: { kind: "concurrency", limit: 1, leaseTtl: "1h", key: [] }, once: { kind: "slidingWindow", limit: 1, window: "1d" } };
  const config = policyOf(rules, JSON.parse('{ "resources": { "api": { "rules": ["open"], "then": { "rules": ["once"] } } } }'));
  for (const gateway of [new Gateway(config), new RemoteGateway((await service(t, config)).url, PATIENT)]) {
    const identify = (request) => ({ target: "é".repeat(Number(request.get("length") ?? 0)) });
    const url = await app(t, expressMiddleware(gateway, { identify }));
    assert.equal((await fetch(url, { headers: { length: "900000" } })).status, 431);
    assert.equal((await fetch(url)).status, 200);
    const getsPastTheLease = async () => (await fetch(url)).headers.get("ratelimit").startsWith('"once"');
    await eventually(getsPastTheLease);
    await eventually(getsPastTheLease);
  }
});

test("a lease is released if its client leaves while the service decides", async (t) => {
  const { url, child } = await service(t, policyOf({ open: { kind: "concurrency", limit: 1, leaseTtl: "1h", key: [] } }));
  const [gateway, leaving] = [new RemoteGateway(url, PATIENT), new AbortController()];
  const [decided, finished] = [t.mock.method(gateway, "handle"), t.mock.method(gateway, "finish")];
  const watch = (_, response, next) => next(void response.once("close", () => child.kill("SIGCONT")));
  child.kill("SIGSTOP");
  const response = fetch(await app(t, watch, expressMiddleware(gateway)), { signal: leaving.signal });
  await eventually(() => decided.mock.callCount() > 0);
  leaving.abort();
  await assert.rejects(response);
  await eventually(() => finished.mock.callCount() > 0);
  await eventually(async () => (await gateway.handle({})).allowed);
});

test("`onFailure` decides while the service is frozen or gone", async (t) => {
  const { url, child, stop } = await service(t, TEN_A_DAY);
  for (const fail of [() => child.kill("SIGSTOP"), stop]) {
    await fail();
    for (const [onFailure, reason, status] of [["allow", "OK", 200], ["deny", "STORE_UNAVAILABLE", 503]]) {
      const gateway = new RemoteGateway(url, { onFailure, timeoutMs: 30 });
      const decisions = await times(5000, () => gateway.handle({ client: "a" }));
      assert.ok(decisions.every((it) => it.degraded && it.reason === reason && it.allowed === (onFailure === "allow")));
      assert.equal((await fetch(await app(t, expressMiddleware(gateway)))).status, status);
      await assert.rejects(gateway.giveBack({ client: "a" }), /not answered in 30 ms|cannot be reached/);
    }
  }
});

test("overload, a wrong token and a wrong address let nobody in", async (t) => {
  const { url } = await service(t, TEN_A_DAY, { TOKENWEIR_API_TOKEN: "right-token-0123456789" });
  const handle = (address, token) => new RemoteGateway(address, { ...PATIENT, onFailure: "allow", token }).handle({ client: "a" });
  assert.equal((await handle(`${url}/`, "right-token-0123456789\n")).remaining, 9);
  await assert.rejects(handle(url, "wrong"), /answers 401/);
  await assert.rejects(handle(`${url}/limits`), /answers 404/);
  await assert.rejects(handle(await app(t)), /not tokenweir's answer/);

  const answering = (headers) => app(t, (_, response) => response.writeHead(503, headers).end('{"detail": "full"}'));
  const overloaded = await handle(await answering({ "content-type": "application/problem+json", "retry-after": "1" }));
  assert.deepEqual([overloaded.allowed, overloaded.reason, overloaded.degraded], [false, "STORE_UNAVAILABLE", false]);
  assert.ok((await handle(await answering({ "retry-after": "1" }))).allowed, "a balancer's 503 is a failure");
});

test("bad options are refused, with no secret in the message", () => {
  for (const [url, options, words] of [
    ["http://a.example", undefined, /onFailure must be/],
    ["http://a.example", { onFailure: "local" }, /onFailure must be/],
    ["http://a.example", { ...PATIENT, timeout: 5 }, /no field "timeout"/],
    ["http://a.example", { ...PATIENT, timeoutMs: 0 }, /at least 1/],
    ["http://a.example", { ...PATIENT, token: "secret\nmore" }, /printable/],
    ["limits:8700", PATIENT, /url must be/],
    ["http://me:secret@a.example", PATIENT, /no login/],
  ]) {
    assert.throws(() => new RemoteGateway(url, options), ({ message }) => words.test(message) && !message.includes("secret"));
  }
});
