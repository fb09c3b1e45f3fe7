import assert from "node:assert/strict";
import { createRequire } from "node:module";
import { join } from "node:path";
import { setImmediate as turn } from "node:timers/promises";
import { installPackage } from "../support/install.js";

/** A user's project, outside the checkout, with the tarball installed. */
export const project = installPackage();
export const tokenweir = createRequire(join(project, "user.js"))("tokenweir");

export const PLANS = `plan=starter capacity=3 refill=1
plan=pro capacity=10 refill=5
client=acme-shop plan=pro
client=tiny plan=starter
client=__proto__ plan=starter
`;

/** Returns a policy under which every request meets all of `rules`. */
export function policyOf(rules, rest = {}) {
  return JSON.stringify({ rules, resources: { api: { rules: Object.keys(rules) } }, ...rest });
}

export function gatewayOf(rules, rest) {
  return new tokenweir.Gateway(policyOf(rules, rest));
}

const FIELDS = ["client", "method", "path", "ip", "resource", "cost", "durationMs"];

/** Moves the well-known attributes to fields of their own, which cross into wasm in another way. */
export function withFields({ timestampMs, attributes }) {
  const request = { timestampMs, attributes: {} };
  for (const [name, value] of Object.entries(attributes)) {
    (FIELDS.includes(name) ? request : request.attributes)[name] = value;
  }
  return request;
}

export async function until(condition) {
  for (const deadline = performance.now() + 30_000; !condition(); await turn()) {
    assert.ok(performance.now() < deadline, `gave up on ${condition}`);
  }
}
