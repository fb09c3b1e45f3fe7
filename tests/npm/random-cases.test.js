import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { test } from "node:test";
import { tokenweir, withFields } from "./package.js";

/** Returns the random cases of the engine's tests, with the answers of their model. */
function randomCases() {
  const command = ["run", "--quiet", "--locked", "--package", "tokenweir-core", "--example", "random_cases"];
  const options = { cwd: new URL("../..", import.meta.url), encoding: "utf8", maxBuffer: Infinity };
  return execFileSync("cargo", command, options).trim().split("\n").map((line) => JSON.parse(line));
}

function run({ seed, config, steps }, handle) {
  const gateway = new tokenweir.Gateway(config);
  const leases = new Map();
  for (const [index, step] of steps.entries()) {
    const place = `seed ${seed}, step ${index}`;
    if (step.answer === null) {
      assert.throws(() => handle(gateway, step.handle), RangeError, place);
    } else if (step.handle) {
      const { leaseId, ...decision } = handle(gateway, step.handle);
      assert.deepEqual({ place, ...decision }, { place, ...step.answer });
      if (leaseId) leases.set(index, leaseId);
    } else if (step.giveBack) {
      gateway.giveBack(step.giveBack);
    } else if (step.outcome) {
      const outcome = { ...step.outcome.attributes, timestampMs: step.outcome.timestampMs };
      assert.equal(leases.has(step.finish) && gateway.finish(leases.get(step.finish), outcome), step.finished, place);
    } else if (step.edit) {
      gateway.setConfig(step.edit);
    } else if (leases.has(step.release)) {
      gateway.release(leases.get(step.release));
    }
  }
}

test("the package decides as the model does", () => {
  for (const each of randomCases()) {
    run(each, (gateway, request) => gateway.handle(withFields(request)));
    run(each, (gateway, request) => gateway.handle(request, {}));
  }
});
