// Runs one lap of `RemoteGateway` on a service of its own, and prints it as JSON.
// usage: node remote.js DECISIONS KEYS CALLERS

import { createRequire } from "node:module";
import { join } from "node:path";
import { installPackage } from "../support/install.js";
import { startService } from "../support/service.js";

const { RemoteGateway } = createRequire(join(installPackage(), "bench.js"))("tokenweir");
const [decisions = 0, keys = 0, callers = 0] = process.argv.slice(2).map(Number);

const WARM_UP = 20_000;
const rules = { daily: { kind: "fixedWindow", limit: 1e9, window: "1d" } };
const service = await startService(JSON.stringify({ rules, resources: { api: { rules: ["daily"] } } }));
const gateway = new RemoteGateway(service.url, { onFailure: "deny", timeoutMs: 10_000 });
const clients = Array.from({ length: keys }, (_, index) => `client-${String(index).padStart(7, "0")}`);

/**
 * Makes that many decisions, and returns how many were allowed.
 * @param {number} count
 */
async function decide(count) {
  let [next, allowed] = [0, 0];
  const caller = async () => {
    while (next < count) {
      const decision = await gateway.handle({ client: clients[next++ % keys] });
      allowed += Number(decision.allowed);
    }
  };
  await Promise.all(Array.from({ length: callers }, caller));
  return allowed;
}

await decide(Math.min(WARM_UP, decisions));
const start = performance.now();
const work = await decide(decisions);
console.log(JSON.stringify({ seconds: (performance.now() - start) / 1000, operations: decisions, work }));
await service.stop();
