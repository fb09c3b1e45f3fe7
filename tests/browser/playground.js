// What the browser tests share: one browser for a file, and the page as a user sees it.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { launchChromium, launchFirefox } from "../support/browsers.js";
import { serveFolder } from "../support/serve.js";

/** Long enough for a machine that is busy with other things. No test waits this long to pass. */
const PATIENCE_MS = Number(process.env.TOKENWEIR_PATIENCE_MS ?? 60_000);

const root = fileURLToPath(new URL("../..", import.meta.url));
export const siteFolder = process.env.TOKENWEIR_SITE ?? join(root, "dist");
export const site = await serveFolder(siteFolder, "/tools/playground/");
/** A name under which the site is no secure context. Chromium takes it to loopback. */
export const PLAIN_HOST = "playground.test";
const launchers = { chromium: () => launchChromium([`--host-resolver-rules=MAP ${PLAIN_HOST} 127.0.0.1`]), firefox: launchFirefox };
const browsers = {};
const scratch = mkdtempSync(join(tmpdir(), "tokenweir-"));
after(async () => {
  for (const browser of Object.values(browsers)) await (await browser).close();
  site.close();
  rmSync(scratch, { recursive: true });
});

export const PLANS = `# Partners
plan=starter  capacity=3   refill=1
plan=pro capacity=10 refill=5
client=acme plan=starter
client=globex plan=pro
`;

/** Under `PLANS`: 3 allowed, 1 rate-limited and 1 unknown. */
export const LOG = `timestampMs,clientId,method,path
0,acme,POST,/v1/orders
100,acme,POST,/v1/orders
500,globex,GET,/v1/items
800,stranger,GET,/v1/items
1100,acme,PUT,/v1/orders/7
`;

export const lines = (count, line) => Array.from({ length: count }, (_, n) => `${line(n)}\n`).join("");

/** A policy whose one resource has all of these rules, and any `more` fields. */
export const policy = (rules, more = {}) => JSON.stringify({ rules, resources: { all: { ...more, rules: Object.keys(rules) } } }, null, 1);

/** A gateway log of one client's GETs at these times. */
export const requestsAt = (...times) => times.map((time) => `${time},acme,GET,/\n`).join("");

/** Retries `check` until it stops throwing. */
export async function eventually(check) {
  const deadline = Date.now() + PATIENCE_MS;
  for (;;) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > deadline) throw error;
      await sleep(25);
    }
  }
}

/** Waits until `read` gives `expected`, which may be a pattern. */
export function becomes(read, expected) {
  const compare = expected instanceof RegExp ? assert.match : assert.deepEqual;
  return eventually(async () => compare(await read(), expected));
}

/** Writes a file that lasts as long as the tests, and returns its path. */
export function file(name, content) {
  writeFileSync(join(scratch, name), content);
  return join(scratch, name);
}

/** Runs the command line, and returns its standard output. */
export function tokenweir(...args) {
  const binary = process.env.TOKENWEIR_BIN ?? join(root, "target/debug/tokenweir");
  return execFileSync(binary, args, { encoding: "utf8", stdio: "pipe" });
}

class Playground {
  constructor(page) {
    this.page = page;
    this.config = page.getByLabel("Config");
    this.log = page.getByLabel("Request log");
    this.status = page.getByRole("status");
    this.table = page.getByRole("grid", { name: "Decisions" });
    this.explanation = page.getByRole("region", { name: "Explanation" });
    this.subject = page.locator(".subject p");
    this.alert = page.getByRole("alert").last();
    this.lanes = page.getByRole("img", { name: "Decisions of each client" });
  }

  button(name) {
    return this.page.getByRole("button", { name });
  }

  async choose(menu, item) {
    await this.button(menu).click();
    await this.button(item).click();
  }

  tab(name) {
    return this.page.getByRole("tab", { name }).click();
  }

  openLog(paths) {
    return this.page.getByLabel("Open log").setInputFiles(paths);
  }

  /** Drops files, by name and content, on a part of the page. */
  async drop(files, target = this.status) {
    const dataTransfer = await this.page.evaluateHandle((entries) => {
      const data = new DataTransfer();
      for (const [name, content] of entries) data.items.add(new File([content], name));
      return data;
    }, Object.entries(files));
    await target.dispatchEvent("drop", { dataTransfer });
  }

  /** Pastes a text that the page takes itself, and does not leave to the browser, into the log's editor. */
  paste(text) {
    return this.log.evaluate((area, pasted) => {
      const clipboardData = new DataTransfer();
      clipboardData.setData("text/plain", pasted);
      area.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true, cancelable: true }));
    }, text);
  }

  async enter(config, log, ...totals) {
    await this.config.fill(config);
    await this.log.fill(log);
    await this.hasTotals(...totals);
  }

  /** Enters `PLANS` and `LOG`, and waits for their result. */
  async enterExample() {
    await this.enter(PLANS, LOG, 3, 1, 1);
    await becomes(() => this.column("Client"), ["acme", "acme", "globex", "stranger", "acme"]);
  }

  hasTotals(allowed, rateLimited, unknown) {
    return becomes(() => this.status.textContent(), `${allowed} allowed, ${rateLimited} rate-limited, ${unknown} unknown`);
  }

  /** Sets a control under "Reading options" or "Replay options". */
  async setOption(fold, label, value) {
    const control = this.page.getByLabel(label, { exact: true });
    if (!(await control.isVisible())) await this.page.locator("summary", { hasText: fold }).click();
    if (value === true) return control.check();
    if (await control.evaluate((it) => it.matches("select"))) return control.selectOption(value);
    await control.fill(value);
    return control.press("Enter");
  }

  /** Chooses columns, by attribute, in their dialog, which is opened if it is not yet. */
  async chooseColumns(columns) {
    if (!(await this.button("Done").isVisible())) {
      if (!(await this.button("Columns…").isVisible())) await this.page.locator("summary", { hasText: "Reading options" }).click();
      await this.button("Columns…").click();
    }
    for (const [attribute, label] of Object.entries(columns)) {
      await this.page.getByLabel(`Column for ${attribute}`, { exact: true }).selectOption({ label });
    }
    await this.button("Done").click();
  }

  async share({ withLog }) {
    await this.button("Share").click();
    await this.page.getByLabel("Include the log").setChecked(withLog);
    const link = await this.page.getByLabel("Link").inputValue();
    await this.button("Close").click();
    return link;
  }

  /** Opens a sample, and waits until its result has taken the place of the last. */
  async sample(title) {
    await this.choose("Samples", title);
    await this.subject.getByText(title).waitFor();
    await this.isAtRest();
  }

  isAtRest() {
    return this.page.locator("[role=status][aria-busy=false]").waitFor();
  }

  async newTab() {
    const tab = new Playground(await this.page.context().newPage());
    await tab.page.goto(site.url);
    await tab.isAtRest();
    return tab;
  }

  /** Waits until this many files have been copied to storage. */
  hasKeptFiles(count) {
    return becomes(() => this.page.evaluate(async () => (await (await caches.open("tokenweir.files.v1")).keys()).length), count);
  }

  /** Waits until the pointer at a fraction of a level chart's width gets this reading. */
  reads(rule, fraction, expected) {
    const track = this.page.locator(".track", { hasText: rule }).first();
    return becomes(async () => {
      const chart = track.getByRole("img");
      await chart.hover({ position: { x: (await chart.boundingBox()).width * fraction, y: 30 } });
      return track.locator(".reading").textContent();
    }, expected);
  }

  shows(text) {
    return this.page.getByText(text).first().waitFor();
  }

  /** The cells of the table's rows on screen. */
  rows() {
    return this.table.locator("tbody tr").evaluateAll((rows) => rows.map((row) => [...row.cells].map((cell) => cell.textContent.trim())));
  }

  async column(heading) {
    const index = (await this.table.locator("th").allTextContents()).indexOf(heading);
    return (await this.rows()).map((row) => row[index]);
  }

  laneNames() {
    return this.page.locator(".lane .name").allTextContents();
  }

  /** The length of the visible range, as the toolbar gives it. */
  inView() {
    return this.page.locator(".in-view").textContent();
  }

  /** Where a canvas has pixels of a colour of the theme, as fractions of its width. */
  paintedAt(label, colour) {
    return this.page.getByRole("img", { name: label }).evaluate((canvas, name) => {
      const hex = getComputedStyle(canvas).getPropertyValue(`--${name}`);
      const wanted = [1, 3, 5].map((at) => parseInt(hex.slice(at, at + 2), 16));
      const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
      const places = new Set();
      for (let at = 0; at < data.length; at += 4) {
        const isWanted = data[at + 3] > 200 && wanted.every((value, channel) => Math.abs(data[at + channel] - value) < 8);
        if (isWanted) places.add(((at / 4) % canvas.width) / canvas.width);
      }
      return [...places].toSorted((a, b) => a - b);
    }, colour);
  }

  async download(item) {
    return (await Promise.all([this.page.waitForEvent("download"), this.choose("Export", item)]))[0];
  }

  /** Exports something, and returns the file's bytes. */
  async exported(item) {
    return readFileSync(await (await this.download(item)).path());
  }
}

/** Keeps messages from fading, so that a slow machine cannot miss their Undo. It runs in the page. */
function dropLongTimers() {
  const start = window.setTimeout;
  window.setTimeout = (action, delay, ...rest) => (delay >= 10_000 ? 0 : start(action, delay, ...rest));
}

/**
 * Declares a test on a page with empty storage. It fails too if the page throws, or asks for
 * anything outside its own folder. `prepare` gets the browser's context before the page loads.
 */
export function pageTest(name, run, { prepare, browser: kind = "chromium", home = site.url, ...options } = {}) {
  test(name, async (t) => {
    const faults = [];
    const browser = await (browsers[kind] ??= launchers[kind]());
    const open = async (url = home) => {
      const context = await browser.newContext({ viewport: { width: 1440, height: 900 }, ...options });
      t.after(() => context.close());
      context.setDefaultTimeout(PATIENCE_MS);
      context.on("request", (request) => [home, "blob:"].some((start) => request.url().startsWith(start)) || faults.push(request.url()));
      await context.addInitScript(dropLongTimers);
      await prepare?.(context);
      const page = await context.newPage();
      page.on("pageerror", (error) => faults.push(error.message));
      await page.goto(url);
      const app = new Playground(page);
      await app.isAtRest();
      return app;
    };
    await run(await open(), { open, faults });
    assert.deepEqual(faults, []);
  });
}
