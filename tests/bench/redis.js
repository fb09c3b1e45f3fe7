// Runs one lap of rate-limiter-flexible's `RateLimiterRedis`, and prints it as JSON.
// usage: node redis.js URL DECISIONS KEYS CALLERS plain|pipelined|random

import { Redis } from "ioredis";
import { RateLimiterRedis } from "rate-limiter-flexible";

const [url = "", ...rest] = process.argv.slice(2);
const [decisions = 0, keys = 0, callers = 0] = rest.map(Number);

const DAY_S = 86_400;
const WARM_UP = 20_000;
const clients = Array.from({ length: keys }, (_, index) => `client-${String(index).padStart(7, "0")}`);
const storeClient = new Redis(url, { enableAutoPipelining: rest[3] === "pipelined" });

/**
 * Makes that many decisions, and returns how many were allowed. A denial would reject, and fail the lap.
 * @param {string} keyPrefix
 * @param {number} count
 */
async function decide(keyPrefix, count) {
  const limiter = new RateLimiterRedis({ storeClient, keyPrefix, points: 1e9, duration: DAY_S });
  let next = 0;
  let allowed = 0;
  const caller = async () => {
    while (next < count) {
      const index = rest[3] === "random" ? Math.floor(Math.random() * keys) : next % keys;
      next++;
      await limiter.consume(/** @type {string} */ (clients[index]));
      allowed++;
    }
  };
  await Promise.all(Array.from({ length: callers }, caller));
  return allowed;
}

// A lap of random keys is measured by Redis's time, to which a warm-up would add.
if (rest[3] !== "random") await decide("warm", Math.min(WARM_UP, decisions));
const start = performance.now();
const work = await decide("lap", decisions);
console.log(JSON.stringify({ seconds: (performance.now() - start) / 1000, operations: decisions, work }));
storeClient.disconnect();
