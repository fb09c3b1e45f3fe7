// From an incident to a fix, with `tokenweir admin` and `tokenweir playground`, against two nodes on Redis.

import assert from "node:assert/strict";
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { dirname } from "node:path";
import { after } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { startRedis, startService } from "../support/service.js";
import { LOG, PLANS, becomes, eventually, file, pageTest, policy, siteFolder } from "./playground.js";

const TOKEN = "admin-secret-4711";
const MARKUP = "<img src=x onerror=alert(1)>";
const TIGHT = policy({ hourly: { kind: "fixedWindow", limit: 20, window: "1h" } });

const binary = process.env.TOKENWEIR_BIN ?? "tokenweir";
const redis = await startRedis();
const env = { ...process.env, TOKENWEIR_ADMIN_TOKEN: TOKEN, TOKENWEIR_SITE: siteFolder, XDG_STATE_HOME: dirname(file("notes", "")) };
const settings = { TOKENWEIR_ADMIN_TOKEN: TOKEN, TOKENWEIR_STORE: redis.url, TOKENWEIR_STORE_TIMEOUT: "60s", TOKENWEIR_KEEP_RECENT: "8MiB" };
const nodes = [await startService(TIGHT, settings), await startService(TIGHT, settings)];
const urls = nodes.flatMap(({ url }) => ["--url", url]);

async function check(client, node = 0) {
  const body = JSON.stringify({ client, method: "GET", path: "/v1/orders" });
  return (await (await fetch(`${nodes[node].url}/v1/check`, { method: "POST", body })).json()).allowed;
}

async function admin(...words) {
  return (await promisify(execFile)(binary, ["admin", ...urls, ...words], { env })).stdout;
}

async function launch(...words) {
  const child = spawn(binary, ["playground", ...words], { env, stdio: ["ignore", "pipe", "inherit"] });
  after(() => child.kill());
  return String((await once(child.stdout, "data"))[0]).trim();
}

const ending = new AbortController();
const load = (async () => {
  for (let turn = 0; !ending.signal.aborted; turn++) {
    await Promise.all([check("acme", turn % 2), check(turn % 3 ? `visitor-${turn}` : MARKUP, turn % 2)]);
    await sleep(20);
  }
})();
after(async () => {
  ending.abort();
  await load;
  await Promise.all([...nodes, redis].map((server) => server.stop()));
});

await becomes(() => admin("top"), /<img src=x onerror=alert\(1\)> +\d+ +rate limited/);

/** Turns what the content security policy refuses into errors of the page, which fail a test. */
const prepare = (context) =>
  context.addInitScript(() => addEventListener("securitypolicyviolation", (event) => reportError(new Error(`refused: ${event.violatedDirective}`))));

pageTest("an operator finds the throttled client, tries a fix, pushes it and rolls it back", async (app) => {
  const top = await admin("top");
  assert.match(top, /Client +Denied +Why +Rule +Last request\nacme +\d+ +rate limited +hourly +GET \/v1\/orders/);
  assert.match(top, /client=acme +hourly +0 +20/);

  await app.shows("Recent traffic of 2 nodes");
  await app.shows("Every request is decided the same");
  assert.equal(await app.config.inputValue(), TIGHT);
  await eventually(async () => assert.ok((await app.laneNames()).includes(MARKUP)));

  const rows = async () => Number(/traffic: ([\d,]+) requests/.exec(await app.page.locator(".history p").textContent())[1].replaceAll(",", ""));
  const before = await rows();
  await app.config.fill(TIGHT.replace("20", "100000"));
  await app.page.getByRole("region", { name: "Comparison" }).getByRole("row", { name: "acme" }).waitFor();
  await app.button("Fetch newer traffic").click();
  await eventually(async () => assert.ok((await rows()) > before));

  // The edit outlasts a reload, and nothing outlasts the tab.
  await app.page.reload();
  await app.shows("This rests on");
  await becomes(() => app.status.textContent(), / 0 rate-limited/);
  assert.deepEqual(await app.page.evaluate(async () => [localStorage.length, await caches.keys()]), [0, []]);

  const [download] = await Promise.all([app.page.waitForEvent("download"), app.button("Save config").click()]);
  const fix = file(download.suggestedFilename(), readFileSync(await download.path()));
  assert.match(await admin("config", "push", fix, "--yes", "-m", "Let acme in"), /0 newly denied, [1-9]\d* newly allowed/);
  assert.deepEqual([await check("acme", 0), await check("acme", 1)], [true, true]);

  assert.match(await admin("config", "history"), /Let acme in/);
  await admin("config", "rollback", "--yes");
  assert.deepEqual([await check("acme", 0), await check("acme", 1)], [false, false]);
}, { home: await launch(...urls), prepare });

pageTest("files open in the page, all of whose parts work under its content security policy", async (app) => {
  await app.hasTotals(3, 1, 1);
  await app.shows("requests.csv");
  await app.tab("Tune");
  await app.page.locator(".point[style*=left]").first().waitFor();
  for (const item of ["Report as HTML", "Charts as PNG"]) assert.ok((await app.exported(item)).length > 1000);
  await app.button("Inspect").click();
  await app.page.locator("tr[style*=share]").first().waitFor();
}, { home: await launch(file("plans.conf", PLANS), file("requests.csv", LOG)), prepare });
