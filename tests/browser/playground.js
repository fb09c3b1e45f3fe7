// What the browser tests share: one Chromium for a file, and the page as a user sees it.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { launchChromium } from "../support/chromium.js";
import { serveFolder } from "../support/serve.js";

/** Long enough for a machine that is busy with other things. No test waits this long to pass. */
const PATIENCE_MS = Number(process.env.TOKENWEIR_PATIENCE_MS ?? 60_000);

const root = fileURLToPath(new URL("../..", import.meta.url));
export const site = await serveFolder(process.env.TOKENWEIR_SITE ?? join(root, "dist"), "/tools/playground/");
const browser = await launchChromium();
const scratch = mkdtempSync(join(tmpdir(), "tokenweir-"));
after(async () => {
  await browser.close();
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

  /** Enters `PLANS` and `LOG`, and waits for their result. */
  async enterExample() {
    await this.config.fill(PLANS);
    await this.log.fill(LOG);
    await this.hasTotals(3, 1, 1);
    await becomes(() => this.column("Client"), ["acme", "acme", "globex", "stranger", "acme"]);
  }

  hasTotals(allowed, rateLimited, unknown) {
    return becomes(() => this.status.textContent(), `${allowed} allowed, ${rateLimited} rate-limited, ${unknown} unknown`);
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

  /** Exports something, and returns the file's bytes. */
  async exported(item) {
    const [download] = await Promise.all([this.page.waitForEvent("download"), this.choose("Export", item)]);
    return readFileSync(await download.path());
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
export function pageTest(name, run, { prepare, ...options } = {}) {
  test(name, async (t) => {
    const faults = [];
    const open = async (url = site.url) => {
      const context = await browser.newContext({ viewport: { width: 1440, height: 900 }, ...options });
      t.after(() => context.close());
      context.setDefaultTimeout(PATIENCE_MS);
      context.on("request", (request) => [site.url, "blob:"].some((start) => request.url().startsWith(start)) || faults.push(request.url()));
      await context.addInitScript(dropLongTimers);
      await prepare?.(context);
      const page = await context.newPage();
      page.on("pageerror", (error) => faults.push(error.message));
      await page.goto(url);
      await page.locator("[role=status][aria-busy=false]").waitFor();
      return new Playground(page);
    };
    await run(await open(), { open, faults });
    assert.deepEqual(faults, []);
  });
}
