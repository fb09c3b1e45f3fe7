// Measures the playground beside a plain loop in the same browser, and prints the laps as JSON.
// usage: page.js CONFIG LOG SMALL_LOG ROWS ROUNDS, with the built site named in TOKENWEIR_SITE.

import { readFileSync } from "node:fs";
import { launchChromium } from "../support/browsers.js";
import { firstLoadBytes } from "../support/first-load.js";
import { serveFolder } from "../support/serve.js";

/** @typedef {import("playwright-core").Page} Page */
/** @typedef {{ seconds: number, work: number[] }} Timing The work is the three totals. */

const [configPath, logPath, smallLogPath, rows, rounds] = process.argv.slice(2);
const folder = process.env.TOKENWEIR_SITE ?? "dist";
const config = readFileSync(configPath, "utf8");
const site = await serveFolder(folder);
const browser = await launchChromium();
/** @type {string[]} */
const fetched = [];

/**
 * The peer under a plan file: reads the chosen file, splits its lines and keeps a `Map` of buckets. It runs in a page.
 * @param {number} capacity
 * @returns {Promise<Timing>}
 */
async function plainLoop(capacity) {
  const start = performance.now();
  const text = (await document.querySelector("input")?.files?.[0].text()) ?? "";
  const buckets = new Map();
  const totals = [0, 0, 0];
  for (const line of text.split("\n").slice(1, -1)) {
    const [timestamp, client, method] = line.split(",");
    const now = Number(timestamp);
    let bucket = buckets.get(client);
    if (bucket === undefined) buckets.set(client, (bucket = { level: capacity * 1000, clock: now }));
    bucket.level = Math.min(capacity * 1000, bucket.level + (now - bucket.clock) * 5);
    bucket.clock = now;
    const cost = method === "GET" || method === "HEAD" ? 1000 : 2000;
    const passes = bucket.level >= cost;
    if (passes) bucket.level -= cost;
    totals[passes ? 0 : 1] += 1;
  }
  return { seconds: (performance.now() - start) / 1000, work: totals };
}

/**
 * The peer under the real policy: an access log, a map of routes and three buckets for each request.
 * @param {number} capacity
 * @returns {Promise<Timing>}
 */
async function plainLoopWithRoutes(capacity) {
  const start = performance.now();
  const text = (await document.querySelector("input")?.files?.[0].text()) ?? "";
  const routes = new Map(Array.from({ length: 200 }, (_, n) => [`/v1/service-${String(n).padStart(3, "0")}/items`, n]));
  const rules = [[capacity, 5], [100, 50], [200, 100]].map(([size, refill]) => ({ full: size * 1000, refill, buckets: new Map() }));
  const totals = [0, 0, 0];
  for (const line of text.split("\n").slice(0, -1)) {
    const [, address, client, day, time, path] = /^(\S+) \S+ (\S+) \[([^:]+):([^\]]+)\] "\S+ (\S+)/.exec(line) ?? [];
    const now = Date.parse(`${day} ${time}`);
    const keys = [`${client} ${routes.get(path.slice(0, path.lastIndexOf("/")))}`, client, address];
    const met = rules.map(({ full, refill, buckets }, index) => {
      let bucket = buckets.get(keys[index]);
      if (bucket === undefined) buckets.set(keys[index], (bucket = { level: full, clock: now }));
      bucket.level = Math.min(full, bucket.level + (now - bucket.clock) * refill);
      bucket.clock = now;
      return bucket;
    });
    const passes = met.every((bucket) => bucket.level >= 1000);
    if (passes) for (const bucket of met) bucket.level -= 1000;
    totals[passes ? 0 : 1] += 1;
  }
  return { seconds: (performance.now() - start) / 1000, work: totals };
}

/** @param {number} capacity */
async function timePeer(capacity) {
  const page = await browser.newPage();
  await page.setContent("<input type=file>");
  await page.locator("input").setInputFiles(logPath);
  const timing = await page.evaluate(config.startsWith("{") ? plainLoopWithRoutes : plainLoop, capacity);
  await page.close();
  return timing;
}

/**
 * Times from the event `cause`, which `act` brings about, until the totals have changed.
 * @param {Page} page
 * @param {string} cause
 * @param {() => Promise<unknown>} act
 * @returns {Promise<Timing>}
 */
async function timeTotals(page, cause, act) {
  const watch = await page.evaluateHandle((event) => {
    const status = /** @type {Element} */ (document.querySelector("[role=status]"));
    const before = status.textContent;
    let start = 0;
    addEventListener(event, () => (start = performance.now()), { capture: true, once: true });
    const timing = new Promise((resolve) => {
      new MutationObserver(() => {
        const work = status.textContent?.match(/\d+/g)?.map(Number);
        if (status.textContent !== before) resolve({ seconds: (performance.now() - start) / 1000, work });
      }).observe(status, { subtree: true, childList: true, characterData: true });
    });
    return { timing };
  }, cause);
  await act();
  return watch.evaluate(({ timing }) => timing);
}

/** Opens the page on the config, and waits for it to come to rest, which is after its worker's rehearsal. */
async function openPage() {
  const page = await browser.newPage({ viewport: { width: 1440, height: 900 } });
  page.context().on("request", (request) => fetched.push(request.url()));
  await page.goto(site.url);
  await page.getByLabel("Config").fill(config);
  await page.waitForTimeout(2000);
  return page;
}

/**
 * @param {Page} page
 * @param {string} path
 */
async function timeOpening(page, path) {
  const timing = await timeTotals(page, "change", () => page.getByLabel("Open log").setInputFiles(path));
  await page.waitForTimeout(1500);
  return timing;
}

/**
 * Types over the 1 of the capacity that is 10.
 * @param {Page} page
 */
async function timeEdit(page) {
  await page.getByLabel("Config").evaluate((element, at) => {
    const editor = /** @type {HTMLTextAreaElement} */ (element);
    editor.focus();
    editor.setSelectionRange(at, at + 1);
  }, config.search(/(?<=capacity\W+)10\b/));
  return timeTotals(page, "input", () => page.keyboard.type("2"));
}

/**
 * Zooms in and out, and returns the seconds for which that kept the main thread busy.
 * @param {Page} page
 */
async function timeZooming(page) {
  const session = await page.context().newCDPSession(page);
  await session.send("Performance.enable", { timeDomain: "threadTicks" });
  const busy = async () => (await session.send("Performance.getMetrics")).metrics.find((it) => it.name === "TaskDuration");
  await page.getByLabel("Decisions of each client").hover();
  const before = await busy();
  for (const turn of Array.from({ length: 40 }, (_, step) => (step % 10 < 5 ? -100 : 100))) {
    await page.mouse.wheel(0, turn);
    await page.waitForTimeout(60);
  }
  return ((await busy())?.value ?? NaN) - (before?.value ?? NaN);
}

/**
 * Returns the size of the worker's WebAssembly memory, which never shrinks.
 * @param {Page} page
 * @returns {Promise<number>}
 */
function workerBytes(page) {
  return page.workers()[0].evaluate("wasm_bindgen().then((wasm) => wasm.memory.buffer.byteLength)");
}

async function round() {
  const page = await openPage();
  const idleBytes = await workerBytes(page);
  // The browser reports only tasks of 50 ms or more.
  const tasks = await page.evaluateHandle(() => {
    const durations = [0];
    new PerformanceObserver((list) => durations.push(...list.getEntries().map((task) => task.duration))).observe({ type: "longtask" });
    return durations;
  });
  const open = await timeOpening(page, logPath);
  const zoomSeconds = await timeZooming(page);
  const longestTaskMs = Math.max(...(await tasks.jsonValue()));
  const edit = await timeEdit(page);
  await page.waitForTimeout(500);
  const bytesPerRow = ((await workerBytes(page)) - idleBytes) / Number(rows);
  await page.close();

  const small = await openPage();
  await timeOpening(small, smallLogPath);
  const zoomRatio = zoomSeconds / (await timeZooming(small));
  await small.close();

  const timings = { open, edit, peer: await timePeer(10), editedPeer: await timePeer(20) };
  const laps = Object.entries(timings).map(([name, timing]) => [name, { ...timing, operations: Number(rows) }]);
  return { ...Object.fromEntries(laps), zoomRatio, longestTaskMs, bytesPerRow };
}

const results = [];
while (results.length < Number(rounds)) results.push(await round());
console.log(JSON.stringify({ rounds: results, firstLoadBytes: firstLoadBytes(folder, fetched) }));
await browser.close();
site.close();
