import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { runInNewContext } from "node:vm";
import { gzipSync } from "node:zlib";
import { PLANS, project, tokenweir } from "./package.js";

const { Gateway, ParseError, check, diff, inspect, replay, tune } = tokenweir;
const TIGHTER = PLANS.replace("capacity=10", "capacity=2");

// Enough rows to cross into the engine in several blocks.
const rows = Array.from({ length: 6000 }, (_, index) => {
  const time = new Date(Date.UTC(2026, 0, 13, 10) + index * 40);
  const client = ["acme-shop", "tiny", "__proto__", "stranger", "acme-shop"][index % 5];
  const [day, clock] = [time.toISOString().slice(0, 10), time.toISOString().slice(11, 19)];
  return { ms: time.getTime(), iso: time.toISOString(), day, clock, client, method: index % 3 ? "GET" : "POST" };
});
const lines = (write, header = "") => header + rows.map((row) => `${write(row)}\n`).join("");
const gatewayLog = lines(({ ms, client, method }) => `${ms},${client},${method},/v1/items`);
const LOGS = {
  gateway: gatewayLog,
  gzip: gzipSync(gatewayLog),
  csv: Buffer.from(lines(({ iso, client }) => `${client};${iso}`, "\ufeffuser;time\n"), "utf16le"),
  clf: lines(({ clock, client, method }) => `::1 - ${client} [13/Jan/2026:${clock} +0000] "${method} / HTTP/1.1" 200 5`),
  jsonl: lines(({ ms, client, method }) => JSON.stringify({ timestampMs: ms, client, method })),
  elb: lines(({ iso }) => `${iso} lb 192.0.2.1:9 10.0.0.1:80 0.1 0.1 0.1 200 200 0 5 "GET http://a:80/ HTTP/1.1" "-" - -`),
  w3c: lines(({ day, clock, client }) => `${day} ${clock} ${client}`, "#Fields: date time cs-username\n"),
};

/** Returns what `tokenweir WORDS` prints, in a folder with these `files`. */
function printedText(words, files) {
  for (const [name, content] of Object.entries(files)) writeFileSync(join(project, name), content);
  const { stdout, stderr } = spawnSync(process.env.TOKENWEIR_BIN, words.split(" "), { cwd: project, encoding: "utf8" });
  assert.notEqual(stdout, "", stderr);
  return stdout;
}

const printed = (words, files) => JSON.parse(printedText(`${words} --format json`, files));

describe("the command line prints the same", () => {
  for (const [format, log] of Object.entries(LOGS)) {
    test(`for replay of ${format}`, () => {
      const report = replay(PLANS, log);
      assert.equal(report.allowed + report.rateLimited + report.unknownClient, rows.length);
      assert.deepEqual(report, printed("replay plans log", { plans: PLANS, log }));
    });
  }

  const files = { plans: PLANS, tighter: TIGHTER, log: gatewayLog, nginx: `${LOGS.clf}junk\n`, bad: "plan=p x=1\nwhat" };

  test("for replay of several logs, with options", () => {
    const options = { sort: true, skipBadRows: true, defaultPlan: "pro" };
    const report = replay(PLANS, [files.log, files.nginx], options);
    assert.deepEqual([report.skippedRows, report.unknownClient], [1, 0]);
    assert.deepEqual(report, printed("replay plans log nginx --sort --skip-bad-rows --default-plan pro", files));
  });

  test("for inspect, with a draft", () => {
    const report = inspect(gatewayLog, { draft: true, exclude: "client=tiny" });
    assert.deepEqual([report.requests, check(report.draft.policy).valid], [4800, true]);
    assert.deepEqual(report, printed("inspect log --draft draft --force --exclude client=tiny", files));
  });

  test("for chosen rows, groups, retries and the gate", () => {
    const options = { where: { method: "POST" }, since: "2m", by: ["resource", "client"], retry: "1s,after" };
    const flags = '--where {"method":"POST"} --since 2m --by resource,client --retry 1s,after';
    assert.deepEqual(replay(PLANS, gatewayLog, options), printed(`replay plans log ${flags}`, files));
    const report = diff(PLANS, TIGHTER, gatewayLog, { ...options, maxNewlyDenied: "0%", maxDelay: "1s" });
    assert.deepEqual(report, printed(`diff plans tighter log ${flags} --max-newly-denied 0% --max-delay 1s`, files));
    assert.equal(typeof report.gate.passed, "boolean");
  });

  test("as Markdown and as HTML", () => {
    for (const format of ["markdown", "html"]) {
      assert.equal(replay(PLANS, gatewayLog, { format, top: 2 }), printedText(`replay plans log --format ${format} --top 2`, files));
    }
  });

  test("for tests, which may be an object too", () => {
    const step = { request: { client: "tiny", method: "GET" }, repeat: 4, expect: { allowed: true } };
    const tests = { tests: { "four pass": [step] } };
    const report = tokenweir.test(PLANS, tests);
    assert.equal(report.failed, 1);
    assert.deepEqual(report, printed("test plans tests", { ...files, tests: JSON.stringify(tests, null, 2) }));
    assert.equal(tokenweir.test(PLANS, tests, { format: "junit" }), printedText("test plans tests --format junit", {}));
    assert.throws(() => tokenweir.test(PLANS, [tests, "{}"]), { name: "ParseError", source: "tests[1]" });
  });

  test("for tune that spares", () => {
    const report = tune(gatewayLog, { spare: "75%", headroom: "20%", burstOfOnePeriod: true });
    assert.deepEqual(report, printed("tune log --spare 75% --headroom 20% --burst-of-one-period", files));
  });

  test("for check", () => {
    assert.deepEqual(check(PLANS), printed("check plans", files));
    assert.deepEqual(check(files.bad), printed("check bad", files));
    assert.notEqual(check(files.bad).errors.length, 0);
  });

  test("for diff", () => {
    const report = diff(PLANS, TIGHTER, gatewayLog);
    assert.notEqual(report.newlyDenied, 0);
    assert.deepEqual(report, printed("diff plans tighter log", files));
  });

  test("for tune", () => {
    assert.deepEqual(tune(gatewayLog), printed("tune log", files));
    assert.deepEqual(
      tune(gatewayLog, { refill: [2, 1], maxDenied: "1%", config: PLANS }),
      printed("tune log --refill 2,1 --max-denied 1% --config plans", files),
    );
  });
});

test("diff lists the changes that no row met", () => {
  const { unmetChanges } = diff(PLANS, `${PLANS}\nplan=idle capacity=5 refill=1`, gatewayLog);
  assert.deepEqual(unmetChanges, [{ part: "plan", name: "idle", edit: "added" }]);
});

test("a client named __proto__ is a client like any other", () => {
  const { clients } = replay(PLANS, "0,__proto__,PUT,/\n0,__proto__,PUT,/");
  assert.equal(Object.getPrototypeOf(clients), Object.prototype);
  assert.deepEqual(
    Object.entries(clients).map(([id, { allowed, denied }]) => [id, allowed, denied]),
    [["__proto__", 1, 1]],
  );
});

test("bytes may be a view, a buffer, or from another realm", () => {
  const bytes = new TextEncoder().encode("junk0,tiny,GET,/");
  const foreign = runInNewContext("Uint8Array.from(bytes)", { bytes: bytes.subarray(4) });
  for (const log of [bytes.subarray(4), bytes.buffer.slice(4), foreign]) {
    assert.equal(replay(Buffer.from(PLANS), log).allowed, 1);
  }
});

test("a bad config throws a ParseError with every error", () => {
  assert.throws(
    () => new Gateway("plan=pro capacity=10 refill=5\nclient=a plan=por\nplan=b capacity=0 refill=1"),
    (error) => {
      assert.ok(error instanceof ParseError && error instanceof Error);
      assert.deepEqual([error.name, error.source, error.line, error.column], ["ParseError", "config", 2, 15]);
      assert.match(error.hint, /pro/);
      assert.match(error.stack, /^ParseError: config:2:15: /);
      assert.equal(error.errors.length, 2);
      return true;
    },
  );
});

describe("bad input is thrown, and never traps", () => {
  const calls = [
    [ParseError, /^newConfig:1:/, () => diff(PLANS, "{", "")],
    [ParseError, /^config:1:/, () => new Gateway(`{"rules":${"[".repeat(100_000)}`)],
    [ParseError, /UTF-8/, () => new Gateway(Uint8Array.of(0xe9))],
    [ParseError, /256 MiB/, () => new Gateway(new Uint8Array(2 ** 28 + 9))],
    [ParseError, /^log\[1\]:2:8: /, () => replay(PLANS, ["", "0,tiny,GET,/\n1,tiny,FETCH,/"])],
    [ParseError, /64 KiB/, () => replay(PLANS, "x".repeat(70_000))],
    [ParseError, /^log: /, () => replay(PLANS, LOGS.gzip.subarray(0, 500))],
    [TypeError, /^log /, () => replay(PLANS)],
    [TypeError, /^options /, () => replay(PLANS, "", null)],
    [TypeError, /^options.sort/, () => replay(PLANS, "", { sort: "yes" })],
    [TypeError, /^options.skipBadRow/, () => replay(PLANS, "", { skipBadRow: true })],
    [TypeError, /^options.columns/, () => replay(PLANS, "", { columns: new Map() })],
    [TypeError, /^options.defaultPlan/, () => tune("", { defaultPlan: "pro" })],
    [RangeError, /^options.logFormat/, () => replay(PLANS, "", { logFormat: "xml" })],
    [RangeError, /^options.defaultPlan/, () => replay(PLANS, "", { defaultPlan: "gold" })],
    [RangeError, /^options.refill\[1\]/, () => tune("", { refill: [1, 0.5] })],
    [RangeError, /^options.refill\[0\]/, () => tune("", { refill: [NaN] })],
    [RangeError, /refill/, () => tune("", { refill: [0] })],
    [RangeError, /^options.maxDenied/, () => tune("", { maxDenied: -1 })],
  ];
  for (const [type, message, call] of calls) {
    test(String(call).slice("() => ".length), () => {
      assert.throws(call, { name: type.name, message });
      assert.equal(replay(PLANS, "0,tiny,GET,/").allowed, 1);
    });
  }
});

test("an option that is null is missing", () => {
  const log = "0,tiny,POST,/";
  assert.deepEqual(tune(log, { config: null, refill: null }), tune(log));
});
