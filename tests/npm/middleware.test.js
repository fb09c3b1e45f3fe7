import assert from "node:assert/strict";
import { EventEmitter, once } from "node:events";
import { request as httpRequest } from "node:http";
import { connect } from "node:net";
import { describe, test } from "node:test";
import { setImmediate as turn } from "node:timers/promises";
import express from "express";
import { serve } from "../support/serve.js";
import { PLANS, gatewayOf, policyOf, tokenweir, until } from "./package.js";

const { expressMiddleware, fetchHandler } = tokenweir;
const oneADay = { daily: { kind: "fixedWindow", limit: 1, window: "1d" } };
const oneAtATime = { inFlight: { kind: "concurrency", limit: 1, leaseTtl: "1h", key: [] } };
const oneAnHour = { even: { kind: "leakyBucket", rate: 1, per: "1h", maxDelay: "1d", key: [] } };
const held = (gateway) => 1 - gateway.levels({})[0].remaining;

describe("Express", () => {
  async function start(t, middleware, route = (_, response) => response.send("hello"), app = express()) {
    const server = await serve(app.use("/v1", middleware, route), "/v1/");
    t.after(server.close);
    return server.url;
  }

  test("answers 200 and then 429, with headers", async (t) => {
    t.mock.method(performance, "now", () => 0);
    const url = await start(t, expressMiddleware(gatewayOf(oneADay)));
    const [first, second] = [await fetch(url), await fetch(url)];
    assert.deepEqual([first.status, await first.text(), first.headers.get("retry-after")], [200, "hello", null]);
    assert.equal(first.headers.get("ratelimit-policy"), '"daily";q=1;w=86400');
    assert.deepEqual([second.status, second.headers.get("retry-after")], [429, "86400"]);
    assert.equal(second.headers.get("ratelimit"), '"daily";r=0;t=86400;a=0;w=86400');
    assert.equal((await second.json()).reason, "RATE_LIMITED");
  });

  test("matches on the whole of a long user agent", async (t) => {
    const resources = { bots: { match: { userAgent: { contains: "bot" } }, action: "block" }, api: { rules: ["daily"] } };
    const url = await start(t, expressMiddleware(gatewayOf(oneADay, { resources })));
    assert.equal((await fetch(url, { headers: { "user-agent": `${"x".repeat(5000)}bot` } })).status, 403);
  });

  test("holds a rule for each spelling that reaches the route", async (t) => {
    for (const [method, route, pattern, spelling] of [
      ["POST", "/login", { path: "/login" }, "/LOGIN"],
      ["HEAD", "/report", { path: "/report", method: "GET" }, "/report"],
      ["GET", "/files/*rest", { path: "/files/{*rest}" }, "/files/../x"],
      ["GET", "/users/:id/export", { path: "/users/{id}/export" }, "/users/%2e%2e/export"],
    ]) {
      const gateway = gatewayOf(oneADay, { resources: { guarded: { match: pattern, rules: ["daily"] } } });
      const server = await serve(express().use(expressMiddleware(gateway)).all(route, (_, response) => response.end()), "/");
      t.after(server.close);
      // `fetch` would take the dot segments out.
      const send = () => once(httpRequest(server.url, { method, path: spelling }).end(), "response");
      const statuses = [await send(), await send()].map(([response]) => response.resume().statusCode);
      assert.deepEqual(statuses, [200, 429], spelling);
    }
  });

  test("believes X-Forwarded-For only if the app does, and says once if it does not", async (t) => {
    for (const [trust, status, warnings] of [
      [false, 429, 1],
      ["loopback", 200, 0],
    ]) {
      const warn = t.mock.method(process, "emitWarning", () => {});
      const url = await start(t, expressMiddleware(gatewayOf(oneADay)), undefined, express().set("trust proxy", trust));
      await fetch(url, { headers: { "x-forwarded-for": "192.0.2.1" } });
      assert.equal((await fetch(url, { headers: { "x-forwarded-for": "192.0.2.2" } })).status, status);
      assert.equal(warn.mock.callCount(), warnings);
      warn.mock.restore();
    }
  });

  test("says nothing of a stray X-Forwarded-For, or where the address picks no state", async (t) => {
    const warn = t.mock.method(process, "emitWarning", () => {});
    const forwarded = { headers: { "x-forwarded-for": "192.0.2.1" } };
    const direct = await start(t, expressMiddleware(gatewayOf(oneADay)));
    for (const init of [{}, forwarded, {}]) await fetch(direct, init);
    await fetch(await start(t, expressMiddleware(gatewayOf(oneADay), { identify: () => ({ client: "acme" }) })), forwarded);
    assert.equal(warn.mock.callCount(), 0);
  });

  test("releases the leases of pipelined requests when their connection drops", async (t) => {
    const gateway = gatewayOf({ inFlight: { ...oneAtATime.inFlight, limit: 20 } });
    const left = () => gateway.levels({})[0].remaining;
    const { hostname, port } = new URL(await start(t, expressMiddleware(gateway), (_, response) => response.write("start")));
    const socket = connect(port, hostname);
    socket.write("GET /v1/ HTTP/1.1\r\nHost: localhost\r\n\r\n".repeat(15));
    await until(() => left() === 5);
    socket.destroy();
    await until(() => left() === 20);
  });

  test("after the headers were sent, lets an allowed request go on and breaks off a denied one", async (t) => {
    const app = express().use((_request, response, next) => {
      response.flushHeaders();
      next();
    });
    const route = t.mock.fn((_, response) => response.end("hello"));
    const url = await start(t, expressMiddleware(gatewayOf(oneADay)), route, app);
    const body = async () => (await fetch(url)).text();
    assert.equal(await body(), "hello");
    await assert.rejects(body());
    assert.equal(route.mock.callCount(), 1);
  });

  test("gives the whole path, and what identify says", async (t) => {
    const gateway = gatewayOf(oneADay, {
      clients: { acme: {} },
      unknownClients: "deny",
      resources: { orders: { match: { path: "/v1/orders" }, rules: ["daily"] } },
    });
    const identify = async (request) => ({ client: request.get("key") });
    const url = await start(t, expressMiddleware(gateway, { identify }));
    const status = async (path, key) => (await fetch(url + path, { headers: { key } })).status;
    assert.deepEqual(
      [await status("orders", "acme"), await status("orders?page=2", "acme"), await status("items", "acme")],
      [200, 429, 200],
    );
    assert.equal(await status("items", "stranger"), 403);
  });

  test("takes a caller that identify does not know by its address", async (t) => {
    const gateway = gatewayOf(oneADay);
    const url = await start(t, expressMiddleware(gateway, { identify: () => null }));
    assert.equal((await fetch(url)).status, 200);
    assert.deepEqual(gateway.stats("127.0.0.1"), { allowed: 1, denied: 0 });
  });

  test("passes an error to the app", async (t) => {
    const middleware = expressMiddleware(gatewayOf(oneADay), { identify: () => ({ cost: -1 }) });
    const url = await start(t, middleware, (error, _request, response, _next) => response.status(500).send(error.name));
    assert.equal(await (await fetch(url)).text(), "RangeError");
  });

  test("holds a lease until the response ends or the client goes", async (t) => {
    const [gateway, events] = [gatewayOf(oneAtATime), new EventEmitter()];
    const url = await start(t, expressMiddleware(gateway), (_, response) => {
      response.write("start");
      void once(events, "finish").then(() => response.end());
    });
    const open = await fetch(url);
    assert.equal((await fetch(url)).status, 429);
    events.emit("finish");
    await open.text();
    await until(() => held(gateway) === 0);

    const leaving = new AbortController();
    await fetch(url, { signal: leaving.signal });
    assert.equal(held(gateway), 1);
    leaving.abort();
    await until(() => held(gateway) === 0);
  });

  test("holds a request for its delay", async (t) => {
    const gateway = gatewayOf({ even: { kind: "leakyBucket", rate: 5, maxDelay: "1s" } });
    t.mock.method(performance, "now", () => 0);
    const url = await start(t, expressMiddleware(gateway));
    await fetch(url);
    const before = Date.now();
    assert.equal((await fetch(url)).status, 200);
    assert.ok(Date.now() - before >= 190);
  });

  test("drops a delayed request whose client has gone", async (t) => {
    const gateway = gatewayOf({ ...oneAtATime, ...oneAnHour });
    const route = t.mock.fn((_, response) => response.end());
    const url = await start(t, expressMiddleware(gateway), route);
    await fetch(url);
    await until(() => held(gateway) === 0);

    const leaving = new AbortController();
    const waiting = fetch(url, { signal: leaving.signal });
    await until(() => held(gateway) === 1);
    leaving.abort();
    await assert.rejects(waiting);
    await until(() => held(gateway) === 0);
    assert.equal(route.mock.callCount(), 1);
  });
});

const request = (init) => new Request("http://localhost/v1/items?page=2", init);
const endless = () => new Response(new ReadableStream({ pull: (body) => body.enqueue(new Uint8Array(1)) }));

describe("Fetch", () => {
  test("answers as the handler does and then 429, for each address", async () => {
    const identify = (_, info) => ({ ip: info.address });
    const handler = fetchHandler(gatewayOf(oneADay), () => Response.redirect("http://localhost/", 307), { identify });
    const first = await handler(request(), { address: "192.0.2.1" });
    assert.deepEqual([first.status, first.headers.get("location")], [307, "http://localhost/"]);
    assert.match(first.headers.get("ratelimit"), /^"daily";r=0;/);
    const second = await handler(request(), { address: "::ffff:192.0.2.1" });
    assert.deepEqual([second.status, second.headers.has("retry-after")], [429, true]);
    assert.equal((await handler(request(), { address: "192.0.2.2" })).status, 307);
  });

  test("needs identify under a config that keys by client or address", async () => {
    const refusal = { name: "TypeError", message: /needs options\.identify/ };
    const byAddress = policyOf({ daily: { ...oneADay.daily, key: ["ip"] } });
    for (const config of [PLANS, policyOf(oneADay), byAddress]) {
      assert.throws(() => fetchHandler(new tokenweir.Gateway(config), endless), refusal);
    }
    const gateway = gatewayOf(oneAtATime);
    const handler = fetchHandler(gateway, endless);
    gateway.setConfig(byAddress);
    await assert.rejects(handler(request()), refusal);
  });

  test("holds a lease until the body is read or cancelled, or the client goes", async () => {
    const leaving = new AbortController();
    for (const [respond, end, init] of [
      [() => new Response("hello"), async (response) => assert.equal(await response.text(), "hello")],
      [endless, (response) => response.body.cancel()],
      [endless, () => leaving.abort(), { signal: leaving.signal }],
    ]) {
      const [gateway, asked] = [gatewayOf(oneAtATime), request(init)];
      const response = await fetchHandler(gateway, respond)(asked);
      await turn();
      assert.equal(held(gateway), 1);
      await end(response);
      await until(() => held(gateway) === 0);
      assert.equal(asked.signal.aborted, init !== undefined);
    }
  });

  test("releases at once where no body will be read", async () => {
    const gateway = gatewayOf(oneAtATime);
    assert.equal((await fetchHandler(gateway, () => new Response(null, { status: 204 }))(request())).status, 204);
    assert.equal((await fetchHandler(gateway, endless)(request({ method: "HEAD" }))).status, 200);
    await assert.rejects(fetchHandler(gateway, () => Promise.reject(new Error("broken")))(request()), /broken/);
    assert.equal(held(gateway), 0);
  });

  test("waits out a delay, unless the client goes", async (t) => {
    t.mock.method(performance, "now", () => 0);
    t.mock.timers.enable({ apis: ["setTimeout"] });
    const respond = t.mock.fn(() => new Response());
    const handler = fetchHandler(gatewayOf(oneAnHour), respond);
    await handler(request());
    const leaving = new AbortController();
    const [second, third] = [handler(request()), handler(request({ signal: leaving.signal }))];
    await turn();
    t.mock.timers.tick(3_599_999);
    await turn();
    assert.equal(respond.mock.callCount(), 1);
    t.mock.timers.tick(1);
    await second;
    leaving.abort();
    await assert.rejects(third, { name: "AbortError" });
    assert.equal(respond.mock.callCount(), 2);
  });
});
