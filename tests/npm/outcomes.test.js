import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { request as httpRequest } from "node:http";
import { join } from "node:path";
import { describe, test } from "node:test";
import { fileURLToPath, pathToFileURL } from "node:url";
import express from "express";
import { serve } from "../support/serve.js";
import { gatewayOf, project, tokenweir, until } from "./package.js";

const { Gateway, expressMiddleware, fetchHandler, replay, setOutcome } = tokenweir;
const inRepository = (path) => fileURLToPath(new URL(`../../${path}`, import.meta.url));
const budget = { budget: { kind: "fixedWindow", limit: 100, window: "1d", key: [] } };
const guessed = { resources: { chat: { cost: 10, finalCost: { sum: ["tokens"] }, countIf: { status: 200 }, rules: ["budget"] } } };
const left = (gateway, timestampMs) => gateway.levels({ timestampMs })[0].remaining;

describe("finish", () => {
  test("corrects a cost once", () => {
    const gateway = gatewayOf(budget, guessed);
    const { leaseId, remaining } = gateway.handle({});
    assert.equal(remaining, 90);
    assert.deepEqual([1, 2].map(() => gateway.finish(leaseId, { status: 200, tokens: 30 })), [true, false]);
    assert.equal(left(gateway), 70);
  });

  test("comes at its own time, or else at that of the last request", () => {
    const gateway = gatewayOf(budget, guessed);
    const [first, second] = [0, 5].map((timestampMs) => gateway.handle({ timestampMs }).leaseId);
    gateway.finish(first, { status: 500 });
    gateway.finish(second, { status: 500, timestampMs: 600_005 });
    assert.equal(left(gateway, 600_005), 90);
  });

  test("refuses a damaged id, a foreign one and a bad value, and changes nothing", () => {
    const [gateway, other] = [1, 2].map(() => gatewayOf(budget, guessed));
    const [own, foreign] = [gateway, other].map((it) => it.handle({}).leaseId);
    assert.throws(() => gateway.finish(own.slice(0, -3), { status: 500 }), /RangeError: leaseId: this is not a lease id/);
    assert.throws(() => gateway.finish(foreign, { status: 500 }), /RangeError: leaseId: .* another gateway/);
    assert.throws(() => gateway.finish(own, { status: {} }), /TypeError: attributes.status/);
    assert.equal(left(gateway), 90);
    assert.equal(gateway.finish(own, { status: 500 }), true);
  });

  test("a decision has `banned` only during a ban, and a report names the key", () => {
    const rules = { tries: { kind: "fixedWindow", limit: 1, window: "1s", ban: { for: "1m" } } };
    const gateway = gatewayOf(rules);
    const decisions = [0, 1, 59_000, 60_001].map((timestampMs) => gateway.handle({ client: "kim", timestampMs }));
    assert.deepEqual(decisions.map((it) => it.banned), [undefined, true, true, undefined]);
    const report = replay(JSON.stringify({ rules, resources: { api: { rules: ["tries"] } } }), "0,kim,GET,/\n1,kim,GET,/");
    assert.deepEqual([report.bans, report.bannedKeys[0].key, report.bannedKeys[0].bannedMs], [1, { client: "kim" }, 60_000]);
  });
});

describe("Express", () => {
  async function start(t, gateway, route) {
    const server = await serve(express().use(expressMiddleware(gateway), route), "/");
    t.after(server.close);
    return server.url;
  }

  test("finishes with the status, and with what the handler adds", async (t) => {
    const gateway = gatewayOf(budget, guessed);
    const url = await start(t, gateway, (request, response) => {
      setOutcome(request, { tokens: 25 });
      response.sendStatus(Number(request.query.status));
    });
    await fetch(`${url}?status=200`);
    await until(() => left(gateway) === 75);
    await fetch(`${url}?status=503`);
    await until(() => left(gateway) === 75);
  });

  test("leaves the first charge if the client goes before any response", async (t) => {
    const gateway = gatewayOf(budget, guessed);
    let closed;
    const url = await start(t, gateway, (request, response) => {
      setOutcome(request, { tokens: 1 });
      closed = once(response, "close");
    });
    const call = httpRequest(url).on("error", () => {}).end();
    await until(() => closed);
    call.destroy();
    await closed;
    assert.equal(left(gateway), 90);
  });
});

describe("Fetch", () => {
  test("finishes when a streamed body ends, with what was set by then", async () => {
    const gateway = gatewayOf(budget, guessed);
    const handler = fetchHandler(gateway, (request) => {
      let tokens = 0;
      const pull = (stream) => {
        setOutcome(request, { tokens: ++tokens });
        if (tokens < 40) stream.enqueue(new Uint8Array(1));
        else stream.close();
      };
      return new Response(new ReadableStream({ pull }));
    });
    await (await handler(new Request("http://localhost/"))).arrayBuffer();
    await until(() => left(gateway) === 60);
  });

  test("leaves the first charge if the handler throws, as for a bad outcome", async () => {
    const gateway = gatewayOf(budget, guessed);
    const handler = fetchHandler(gateway, (request) => setOutcome(request, { tokens: NaN }));
    await assert.rejects(handler(new Request("http://localhost/")), /attributes.tokens must be finite/);
    assert.equal(left(gateway), 90);
  });
});

describe("the guides", () => {
  /** Imports a guide's app as a user's own, and serves it. */
  async function startGuide(t, page, folder) {
    const [, code] = readFileSync(inRepository(`docs/${page}`), "utf8").match(/^```js\n(.*?)^```/ms);
    writeFileSync(join(project, `${folder}.mjs`), code);
    process.chdir(inRepository(`docs/examples/${folder}`));
    const { createApp } = await import(pathToFileURL(join(project, `${folder}.mjs`)));
    return async (parts) => {
      const server = await serve(createApp(parts), "/");
      t.after(server.close);
      return async (path, body, headers) => {
        const options = { method: "POST", headers: { "content-type": "application/json", ...headers }, body: JSON.stringify(body) };
        const response = await fetch(server.url + path, options);
        await response.text();
        return response;
      };
    };
  }
  symlinkSync(inRepository("tests/node_modules/express"), join(project, "node_modules/express"));

  test("a guesser is banned, and a user who logs in often is not", async (t) => {
    const start = await startGuide(t, "guide-logins.md", "logins");
    const post = await start({ isPassword: async (_, password) => password === "right" });
    for (let count = 0; count < 20; count++) assert.equal((await post("login", { user: "kim", password: "right" })).status, 200);
    for (let count = 0; count < 10; count++) assert.equal((await post("login", { user: "kim", password: "guess" })).status, 401);
    const banned = await post("login", { user: "kim", password: "right" });
    assert.deepEqual([banned.status, banned.headers.get("retry-after")], [429, "900"]);
  });

  test("a call that costs more than was left stops the next", async (t) => {
    const start = await startGuide(t, "guide-llm.md", "llm");
    const post = await start({ complete: async () => ({ text: "", inTokens: 100, outTokens: 2_000_000 }) });
    const ask = async (key) => (await post("v1/chat", { prompt: "hello" }, { "x-api-key": key })).status;
    assert.deepEqual([await ask("a"), await ask("a"), await ask("b")], [200, 429, 200]);
  });

  test("their policies have no warning", () => {
    for (const folder of ["logins", "llm"]) {
      const config = readFileSync(inRepository(`docs/examples/${folder}/policy.json`));
      assert.deepEqual(tokenweir.check(config).warnings, []);
      assert.ok(new Gateway(config));
    }
  });
});
