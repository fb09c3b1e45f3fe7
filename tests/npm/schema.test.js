import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { Ajv } from "ajv";
import { tokenweir } from "./package.js";

const schema = JSON.parse(execFileSync(process.env.TOKENWEIR_BIN, ["schema"], { encoding: "utf8" }));
const fitsSchema = new Ajv({ strict: false }).compile(schema);

const ofResource = (resource) => ({ lists: { l: ["x"] }, resources: { s: resource } });
const ofEntry = (entry) => ofResource({ match: { a: entry }, rules: [] });
const ofRule = (rule) => ({ rules: { r: { kind: "calendarWindow", limit: 1, period: "month", ...rule } } });

/** For each part of a policy: how to make a policy of it, its valid forms, and some that are not. */
const PARTS = {
  entries: [
    ofEntry,
    [
      7,
      ["x", 7, true],
      ...["equals", "prefix", "suffix", "contains", "regex"].flatMap((name) => [
        { [name]: "x" },
        { [name]: ["x", 7], ignoreCase: true },
      ]),
      { min: 0 },
      { max: 9 },
      { min: 1, max: 9 },
      { list: "l" },
      { not: "" },
      { not: { not: { prefix: "x" } } },
    ],
    [
      null,
      [],
      {},
      [{ prefix: "x" }],
      { startsWith: "x" },
      { prefix: [] },
      { prefix: "x", suffix: "y" },
      { prefix: "x", ignoreCase: "yes" },
      { ignoreCase: true },
      { not: "x", ignoreCase: true },
      { min: 1, prefix: "x" },
      { min: -1 },
      { max: "9" },
      { list: ["l"] },
      { not: {} },
    ],
  ],
  lists: [
    (l) => ({ ...ofEntry({ list: "l" }), lists: { l } }),
    [[], "x", ["x", 7], { prefix: "x" }],
    [null, [["x"]], { bogus: 1 }],
  ],
  resources: [
    ofResource,
    [
      { match: [{ a: 1 }, { b: 2 }], rules: [], group: "g" },
      { match: { a: 1 }, action: "exempt" },
      { match: { a: 1 }, action: "block", shadow: true },
      { rules: [], shadow: false },
      { rules: [], cost: { sum: { in: 3, out: 0 } } },
    ],
    [
      { match: [], rules: [] },
      { match: { a: 1 } },
      { action: "block" },
      { match: { a: 1 }, action: "deny" },
      ...[{ rules: [] }, { cost: 1 }, { group: "g" }].map((other) => ({ match: { a: 1 }, action: "block", ...other })),
      { match: { a: 1 }, action: "exempt", shadow: true },
      { rules: [], shadow: true },
      { rules: [], group: 1 },
      { rules: [], cost: { sum: { in: 0.5 } } },
    ],
  ],
  outcomes: [
    (fields) => ofResource({ rules: [], ...fields }),
    [
      { countIf: { status: [401, 403] }, finishWithin: "1m" },
      { countIf: [{ status: { min: 500 } }, { failed: true }] },
      { cost: 0, finalCost: { sum: { in: 1, out: 4 } }, skipBehindProxy: true },
      { finalCost: 2 },
    ],
    [
      { countIf: [401] },
      { countIf: [] },
      { finalCost: "out" },
      { finalCost: 1, finishWithin: 60 },
      { finishWithin: "1m" },
      { skipBehindProxy: true },
      { ban: { for: "1m" } },
    ],
  ],
  penalties: [
    (r) => ({ rules: { r } }),
    [
      { kind: "concurrency", limit: 1, ban: { for: "1m" } },
      { kind: "concurrency", limit: 1, ban: { for: ["1m", "1h"], forgetAfter: "7d" }, countDenied: false },
      { kind: "fixedWindow", limit: 1, window: "1m", countDenied: true },
    ],
    [
      ...["1m", {}, { for: [] }, { for: 60 }].map((ban) => ({ kind: "concurrency", limit: 1, ban })),
      { kind: "concurrency", limit: 1, countDenied: true },
      { kind: "linked", rules: [], ban: { for: "1m" } },
    ],
  ],
  rules: [
    ofRule,
    [
      { key: ["a", { attribute: "b", ignoreCase: true }, { attribute: "ip", v4: 0, v6: 128 }] },
      { limit: { from: "quota", default: 1 } },
      { zone: "Europe/Berlin", startDay: 31 },
      { period: "week", startDay: "sun" },
      { startDay: { from: "day" } },
      { startDay: { from: "day", default: 2 } },
      { overrides: [{ when: [{ a: { min: 1 } }, { b: 1 }], limit: { from: "quota", default: 2 } }] },
    ],
    [
      { key: [{ v4: 24 }] },
      { key: [{ attribute: "ip", v4: 33 }] },
      { limit: { from: "quota" } },
      { limit: { default: 1 } },
      { limit: { from: "quota", default: 0 } },
      { period: "hour" },
      { period: { from: "a", default: "day" } },
      { window: "1d" },
      { startDay: [1] },
    ],
  ],
};

for (const [name, [policyOf, valid, invalid]] of Object.entries(PARTS)) {
  test(`the schema and the reader agree on ${name}`, () => {
    for (const part of [...valid, ...invalid]) {
      const [policy, want] = [policyOf(part), valid.includes(part)];
      const reader = tokenweir.check(JSON.stringify(policy)).errors.length === 0;
      assert.deepEqual({ part, schema: fitsSchema(policy), reader }, { part, schema: want, reader: want });
    }
  });
}

test("the schema of tests takes the manual's files, and not a misspelt field", () => {
  const fits = new Ajv({ strict: false }).compile(
    JSON.parse(execFileSync(process.env.TOKENWEIR_BIN, ["schema", "--tests"], { encoding: "utf8" })),
  );
  const file = JSON.parse(readFileSync(new URL("../../docs/examples/git/policy.tests.json", import.meta.url), "utf8"));
  assert.ok(fits(file), JSON.stringify(fits.errors));
  assert.ok(!fits({ tests: { t: [{ request: {}, expect: { alowed: true } }] } }));
});
