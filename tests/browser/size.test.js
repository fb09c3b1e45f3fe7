import assert from "node:assert/strict";
import { readFileSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { gzipSync } from "node:zlib";

const folder = process.env.TOKENWEIR_SITE ?? fileURLToPath(new URL("../../dist", import.meta.url));

test("the first load is under 1.8 MB, gzipped", () => {
  const bytes = readdirSync(folder).reduce((sum, name) => sum + gzipSync(readFileSync(join(folder, name))).length, 0);
  assert.ok(bytes < 1_800_000, `it is ${bytes} bytes`);
});
