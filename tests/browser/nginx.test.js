import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { becomes, file, pageTest, tokenweir } from "./playground.js";

const example = (name) => fileURLToPath(new URL(`../../docs/examples/nginx/${name}`, import.meta.url));
const CONFIG = readFileSync(example("nginx.conf"), "utf8");

async function agreesWithCommandLine(app, log) {
  const config = file("nginx.conf", await app.config.inputValue());
  const { allowed, rateLimited } = JSON.parse(tokenweir("replay", config, log, "--format", "json"));
  await app.hasTotals(allowed, rateLimited, 0);
}

pageTest("a pasted nginx config is highlighted, replayed, and rewritten by sliders and Tune", async (app) => {
  await app.config.fill(CONFIG);
  await app.openLog(example("access.log"));
  await agreesWithCommandLine(app, example("access.log"));
  assert.ok((await app.page.locator(".editor .key").allTextContents()).includes("limit_req_zone"));

  await app.tab("What if");
  await app.page.getByRole("spinbutton", { name: "login burst" }).fill("777");
  await becomes(() => app.config.inputValue(), CONFIG.replace(/burst=\d+/, "burst=777"));
  await agreesWithCommandLine(app, example("access.log"));
  await app.tab("Tune");
  await app.button("Apply rate").last().click();
  await app.shows("The config has the tuned limit");
  const withoutNumbers = (text) => text.replaceAll(/ (rate=[^ ;]+|burst=\d+|nodelay)/g, "");
  assert.equal(withoutNumbers(await app.config.inputValue()), withoutNumbers(CONFIG));
  await agreesWithCommandLine(app, example("access.log"));
});

pageTest("a link has only what bears on limits, and the page reads no include", async (app, { open }) => {
  await app.sample("An nginx config");
  const [config, totals] = [await app.config.inputValue(), await app.status.textContent()];
  await app.config.fill(config.replace("server {", 'server { proxy_set_header Authorization "Basic hunter2";'));
  const other = await open(await app.share({ withLog: true }));
  await becomes(() => other.status.textContent(), totals);
  assert.doesNotMatch(await other.config.inputValue(), /hunter2/);

  await app.config.fill(config.replace("server {", "server { include limits.conf;"));
  await app.shows(/error at line.*nginx -T/);
});
