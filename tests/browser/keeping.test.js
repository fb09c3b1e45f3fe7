import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { gzipSync } from "node:zlib";
import { LOG, PLAIN_HOST, PLANS, becomes, file, pageTest, site, tokenweir } from "./playground.js";

async function keepsTheExample(app) {
  await becomes(() => app.config.inputValue(), PLANS);
  await becomes(() => app.log.inputValue(), LOG);
}

pageTest("work survives a reload, with its view and its file", async (app) => {
  await app.enterExample();
  await app.button("Explain first denial").click();
  await app.shows("retry in 900 ms");
  await app.page.reload();
  await keepsTheExample(app);
  await app.shows("retry in 900 ms");

  await app.openLog(file("more.csv.gz", gzipSync(`${LOG}9000,globex,GET,/`)));
  await app.hasTotals(4, 1, 1);
  await app.hasKeptFiles(1);
  await app.page.reload();
  await app.shows("more.csv.gz");
  await app.hasTotals(4, 1, 1);
});

pageTest("samples never destroy work: there is Undo, and a way back after a reload", async (app) => {
  await app.enterExample();
  await app.choose("Samples", "Leases");
  await app.button("Undo").click();
  await keepsTheExample(app);

  await app.choose("Samples", "Leases");
  await app.choose("Samples", "Peak hours");
  await app.page.reload();
  await app.choose("Earlier work", "5 lines of limits, with a log of 6 lines");
  await keepsTheExample(app);
});

pageTest("a link carries the config and the view, and the log only if asked", async (app, { open }) => {
  await app.enterExample();
  await app.button("Explain first denial").click();
  await app.shows("retry in 900 ms");
  await app.button("Zoom in").click();
  const [bare, full] = [await app.share({ withLog: false }), await app.share({ withLog: true })];
  assert.ok(full.startsWith(`${site.url}#v2.`));

  const colleague = await open(full);
  await keepsTheExample(colleague);
  await colleague.shows("retry in 900 ms");
  assert.equal(await colleague.inView(), await app.inView());
  assert.equal(colleague.page.url(), site.url, "a reload must not open the link over later edits");

  const other = await open();
  await other.config.fill("# my own");
  await other.log.fill("5,own,GET,/");
  await other.page.goto(bare);
  await becomes(() => other.config.inputValue(), PLANS);
  assert.equal(await other.log.inputValue(), "5,own,GET,/");
  await other.button("Undo").click();
  await becomes(() => other.config.inputValue(), "# my own");
});

pageTest("the link is copied", async (app) => {
  await app.button("Share").click();
  await app.button("Copy link").click();
  await app.shows("Copied.");
  assert.equal(await app.page.evaluate(() => navigator.clipboard.readText()), await app.page.getByLabel("Link").inputValue());
}, { permissions: ["clipboard-read", "clipboard-write"] });

pageTest("a damaged link gets a message, and the texts are kept", async (app) => {
  await app.enterExample();
  await app.page.goto((await app.share({ withLog: true })).slice(0, -9));
  await becomes(() => app.page.getByRole("alert").textContent(), /link is damaged/);
  await keepsTheExample(app);
});

pageTest("full storage gets a message, and the way back still works", async (app) => {
  await app.page.evaluate(() => {
    for (let size = 1 << 23; size >= 1; size >>= 1) {
      try {
        localStorage.setItem(`ballast${size}`, "x".repeat(size));
      } catch {
        // This size no longer fits, and the next may.
      }
    }
  });
  await app.enterExample();
  await app.config.fill(`${PLANS}# ${"long ".repeat(9000)}`);
  await becomes(() => app.page.getByRole("alert").textContent(), /storage is full/);
  await app.choose("Samples", "Leases");
  await app.choose("Earlier work", /6 lines of limits.*a reload loses it/);
  await app.hasTotals(3, 1, 1);
});

const disableStorage = (context) =>
  context.addInitScript(() => {
    Object.defineProperty(window, "localStorage", {
      get() {
        throw new DOMException("denied", "SecurityError");
      },
    });
  });

pageTest("disabled storage gets a message, and the page works", async (app) => {
  await app.enterExample();
  await becomes(() => app.page.getByRole("alert").textContent(), /storage is disabled/);
}, { prepare: disableStorage });

const damageStorage = (context) => context.addInitScript(() => localStorage.setItem("tokenweir.work", '{"version":1,"val'));

pageTest("damaged storage gets a message, and is set aside", async (app) => {
  await becomes(() => app.page.getByRole("alert").textContent(), /saved in this browser is damaged/);
  assert.equal(await app.page.evaluate(() => localStorage.getItem("tokenweir.work.unreadable")), '{"version":1,"val');
}, { prepare: damageStorage });

pageTest("a worker that fails, or cannot load, gets a message and a restart", async (app, { faults }) => {
  await app.enterExample();
  await app.page.workers()[0].evaluate(() => void setTimeout(() => reportError(new Error("out of memory"))));
  await becomes(() => app.page.getByRole("alert").textContent(), /has failed.*out of memory/);
  await keepsTheExample(app);

  await app.page.context().route("**/worker_bg.wasm", (route) => route.abort(), { times: 1 });
  await app.button("Restart").click();
  await becomes(() => app.page.getByRole("alert").textContent(), /has failed.*fetch/);
  await app.config.fill(`${PLANS}client=stranger plan=pro`);
  await app.button("Restart").click();
  await app.hasTotals(4, 1, 0);
  assert.deepEqual(faults.splice(0).filter((fault) => !/out of memory|fetch/.test(fault)), []);
});

pageTest("exported decisions are the command line's, and the charts are a PNG", async (app) => {
  await app.enterExample();
  for (const [item, name] of [["CSV", "decisions.csv"], ["JSON Lines", "decisions.jsonl"]]) {
    const path = file(name, "");
    tokenweir("replay", file("plans", PLANS), file("log", LOG), "--decisions", path);
    assert.equal((await app.exported(`Decisions as ${item}`)).toString(), readFileSync(path, "utf8"));
  }
  await app.page.getByRole("img", { name: "Token level of starter" }).waitFor();
  const png = await app.exported("Charts as PNG");
  assert.equal(png.toString("latin1", 1, 4), "PNG");
  assert.ok(png.readUInt32BE(16) > 1600 && png.length > 10_000, "it is sharp, and not blank");
});

const released = (name) => readFileSync(new URL(`../../web/model/tests/stored/${name}`, import.meta.url), "utf8").trim();

async function hasReleasedWork(app) {
  await becomes(() => app.config.inputValue(), "plan=starter capacity=3 refill=1\n");
  await becomes(() => app.log.inputValue(), "0,acme-shop,POST,/v1/orders\n");
  await becomes(() => app.subject.textContent(), /Europe\/Berlin/);
}

pageTest("a link and storage of version 1 open whole", async (app, { open }) => {
  await hasReleasedWork(await open(`${site.url}#${released("link-v1.txt")}`));

  await app.page.goto(`${site.url}worker-loader.js`);
  const entries = { "tokenweir.work": released("work-v1.json"), "tokenweir.history": released("history-v1.json") };
  await app.page.evaluate((stored) => [localStorage.clear(), Object.assign(localStorage, stored)], entries);
  await app.page.goto(site.url);
  await hasReleasedWork(app);
  await app.page.reload();
  await hasReleasedWork(app);
  await app.button("Reset").click();
  await app.shows("Against the pinned config");
  await app.button("Earlier work").click();
  await app.shows("access.log.gz");
});

pageTest("over plain HTTP all works, but for keeping files and the clipboard", async (app) => {
  assert.equal(await app.page.evaluate(() => isSecureContext), false);
  await app.enterExample();
  await app.page.reload();
  await keepsTheExample(app);
  await app.button("Share").click();
  await app.button("Copy link").click();
  await app.shows("Select the link and copy it.");
  await app.button("Close").click();

  await app.openLog(file("plain.csv.gz", gzipSync(`${LOG}9000,globex,GET,/`)));
  await app.hasTotals(4, 1, 1);
  await becomes(() => app.alert.textContent(), /Without HTTPS.*plain\.csv\.gz/);
  assert.match(String(await app.exported("Report as Markdown")), /plain\.csv\.gz/);
}, { home: site.url.replace("127.0.0.1", PLAIN_HOST) });
