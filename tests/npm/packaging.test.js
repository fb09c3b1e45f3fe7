import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { readFileSync, readdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, describe, test } from "node:test";
import { fileURLToPath } from "node:url";
import { publint } from "publint";
import { build, createServer } from "vite";
import { launchChromium } from "../support/browsers.js";
import { serveFolder } from "../support/serve.js";
import { PLANS, project, tokenweir } from "./package.js";

const tools = fileURLToPath(new URL("../node_modules", import.meta.url));
const installed = join(project, "node_modules/tokenweir");
const read = (name) => readFileSync(join(installed, name), "utf8");
const write = (name, text) => writeFileSync(join(project, name), text);

function examples(language) {
  const found = [...read("README.md").matchAll(new RegExp(`^\`\`\`${language}\n(.*?)^\`\`\``, "gms"))];
  assert.notEqual(found.length, 0);
  return found.map(([, code]) => code);
}

function run(program, ...args) {
  const { status, stdout, stderr } = spawnSync(program, args, { cwd: project, encoding: "utf8" });
  assert.equal(status, 0, stdout + stderr);
  assert.equal(stderr, "");
  return stdout;
}

test("it stands alone, and publint is clean", async () => {
  const manifest = JSON.parse(read("package.json"));
  assert.deepEqual([manifest.scripts, manifest.dependencies], [undefined, undefined]);
  assert.match(read("LICENSE"), /MIT/);
  assert.deepEqual((await publint({ pkgDir: installed, pack: false, strict: true })).messages, []);
});

test("import and require give the very same things", () => {
  write(
    "both.cjs",
    `const required = require("tokenweir");
     import("tokenweir").then((imported) => {
       const same = Object.keys(imported).filter((name) => imported[name] === required[name]);
       console.log(same.join(" "));
     });`,
  );
  // This list is the package's public surface: a name may join it, and none may leave.
  const names = "Gateway ParseError RemoteGateway check diff expressMiddleware fetchHandler inspect replay setOutcome test tune";
  assert.equal(run(process.execPath, "both.cjs").trim(), names);
  assert.equal(Object.keys(tokenweir).toSorted().join(" "), names);
});

test("nobody has to free a gateway", () => {
  write(
    "garbage.js",
    `import { setTimeout } from "node:timers/promises";
     import { Gateway } from "tokenweir";
     const config = "plan=p capacity=1 refill=1\\n" + Array.from({ length: 5000 }, (_, n) => \`client=\${n} plan=p\\n\`).join("");
     const sizes = [];
     for (let round = 0; round < 20; round++) {
       for (let count = 0; count < 5; count++) new Gateway(config);
       gc();
       await setTimeout(10);
       sizes.push(process.memoryUsage().external);
     }
     console.log(JSON.stringify(sizes));`,
  );
  const sizes = JSON.parse(run(process.execPath, "--expose-gc", "garbage.js"));
  assert.ok(sizes.at(-1) < 1.5 * sizes[4], String(sizes));
});

describe("the README's examples", () => {
  before(() => {
    for (const name of ["express", "@types"]) symlinkSync(join(tools, name), join(project, "node_modules", name));
    write("plans.conf", PLANS);
    write("access.log", '192.0.2.1 - acme-shop [13/Jan/2026:10:00:00 +0000] "GET / HTTP/1.1" 200 5\n'.repeat(12));
  });

  test("run", () => {
    const printed = examples("js").map((code, index) => {
      write(`example-${index}.js`, code);
      return run(process.execPath, `example-${index}.js`);
    });
    assert.match(printed.join(""), /^10 2 2\n5\na refill of 1 needs a capacity of 12$/m);
  });

  test("pass a strict tsc, as ES modules and as CommonJS", () => {
    for (const [index, code] of examples("js").entries()) {
      for (const extension of ["mts", "cts"]) write(`example-${index}.${extension}`, code);
    }
    const strict = { strict: true, exactOptionalPropertyTypes: true, noUncheckedIndexedAccess: true };
    const compilerOptions = { ...strict, noEmit: true, module: "nodenext", lib: ["es2022"], types: ["node"] };
    write("tsconfig.json", JSON.stringify({ compilerOptions, include: ["*.mts", "*.cts"] }));
    run(join(tools, ".bin/tsc"));
  });
});

test("the types have no any, Map or bigint", () => {
  const files = readdirSync(join(installed, "types"), { recursive: true }).filter((name) => name.endsWith(".d.ts"));
  const code = files.map((name) => read(join("types", name)).replaceAll(/\/\*.*?\*\//gs, "")).join("\n");
  assert.match(code, /interface Decision\b/);
  assert.doesNotMatch(code, /\b(any|Map|bigint)\b/);
});

describe("in Chromium", () => {
  let browser;
  before(async () => {
    const [page] = examples("html");
    write("plain.html", `<!doctype html><body>${page}`);
    write("index.html", `<!doctype html><body>${page.replace(/"\S*tokenweir\.mjs"/, '"tokenweir"')}`);
    browser = await launchChromium();
  });
  after(() => browser.close());

  async function expectDecision(url) {
    const page = await browser.newPage();
    page.on("pageerror", (error) => console.error(error));
    await page.goto(url);
    await page.getByText("left").waitFor();
    assert.equal(await page.textContent("body"), "9 left");
  }

  test("from a plain script", async (t) => {
    const site = await serveFolder(project);
    t.after(site.close);
    await expectDecision(`${site.url}plain.html`);
  });

  test("built by Vite", async (t) => {
    await build({ root: project, logLevel: "error" });
    const site = await serveFolder(join(project, "dist"));
    t.after(site.close);
    await expectDecision(site.url);
  });

  test("under Vite's development server", async (t) => {
    const vite = await createServer({ root: project, logLevel: "error", server: { host: "127.0.0.1", port: 0 } });
    t.after(() => vite.close());
    await vite.listen();
    await expectDecision(vite.resolvedUrls.local[0]);
  });
});
