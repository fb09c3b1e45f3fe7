// Races `Gateway.handle` against rate-limiter-flexible and `limiter`, and prints the laps as JSON.
// usage: node --expose-gc handle.js DECISIONS ROUNDS

import { createRequire } from "node:module";
import { join } from "node:path";
import { TokenBucket } from "limiter";
import { RateLimiterMemory } from "rate-limiter-flexible";
import { installPackage } from "../support/install.js";

const { Gateway } = createRequire(join(installPackage(), "bench.js"))("tokenweir");
const [decisions = 0, rounds = 0] = process.argv.slice(2).map(Number);

const KEYS = 10_000;
const DAY_S = 86_400;
const clients = Array.from({ length: KEYS }, (_, index) => `client-${String(index).padStart(7, "0")}`);
// A prime stride visits every key equally often, and never in the order that they were made.
const order = clients.map((_, index) => /** @type {string} */ (clients[(index * 7919) % KEYS]));

/**
 * Each contender is on the real clock, and gives a key `limit` requests in a day, so all allow the same number.
 * It returns the loop to time, which counts what was allowed.
 * @type {Record<string, (limit: number) => () => number | Promise<number>>}
 */
const contenders = {
  tokenweir(limit) {
    const rule = { kind: "tokenBucket", capacity: limit, refill: 1, per: `${DAY_S}s` };
    const gateway = new Gateway(JSON.stringify({ rules: { rule }, resources: { api: { rules: ["rule"] } } }));
    return () => {
      let allowed = 0;
      for (let index = 0; index < decisions; index++) {
        if (gateway.handle({ client: order[index % KEYS] }).allowed) allowed++;
      }
      return allowed;
    };
  },

  flexible(limit) {
    const limiter = new RateLimiterMemory({ points: limit, duration: DAY_S });
    return async () => {
      let allowed = 0;
      for (let index = 0; index < decisions; index++) {
        try {
          await limiter.consume(order[index % KEYS]);
          allowed++;
        } catch (denial) {
          if (denial instanceof Error) throw denial;
        }
      }
      return allowed;
    };
  },

  limiter(limit) {
    /** @type {Map<string, TokenBucket>} */
    const buckets = new Map();
    return () => {
      let allowed = 0;
      for (let index = 0; index < decisions; index++) {
        const client = order[index % KEYS];
        let bucket = buckets.get(client);
        if (bucket === undefined) {
          bucket = new TokenBucket({ bucketSize: limit, tokensPerInterval: 1, interval: "day" });
          bucket.content = limit;
          buckets.set(client, bucket);
        }
        if (bucket.tryRemoveTokens(1)) allowed++;
      }
      return allowed;
    };
  },
};

/** @param {number} limit */
async function race(limit) {
  /** @type {Record<string, { seconds: number, operations: number, work: number }[]>} */
  const laps = {};
  // Round 0 warms up.
  for (let round = 0; round <= rounds; round++) {
    for (const [name, prepare] of Object.entries(contenders)) {
      const run = prepare(limit);
      globalThis.gc?.();
      const start = performance.now();
      const work = await run();
      const seconds = (performance.now() - start) / 1000;
      if (round > 0) (laps[name] ??= []).push({ seconds, operations: decisions, work });
    }
  }
  return laps;
}

/** Returns the process's memory after each second of a stream of clients that never come again. */
function stream() {
  const rule = { kind: "tokenBucket", capacity: 10, refill: 100 };
  const gateway = new Gateway(JSON.stringify({ rules: { rule }, resources: { api: { rules: ["rule"] } } }));
  const samples = [];
  let seen = 0;
  for (let second = 0; second < 3 * rounds; second++) {
    for (const end = performance.now() + 1000; performance.now() < end; ) gateway.handle({ client: `new-${seen++}` });
    samples.push({ clients: seen, bytes: process.memoryUsage.rss() });
  }
  return samples;
}

const perKey = Math.ceil(decisions / KEYS);
const results = { allAllowed: await race(perKey), halfDenied: await race(Math.ceil(perKey / 2)), stream: stream() };
console.log(JSON.stringify(results));
