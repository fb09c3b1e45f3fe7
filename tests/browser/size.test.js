import assert from "node:assert/strict";
import { firstLoadBytes } from "../support/first-load.js";
import { pageTest, siteFolder } from "./playground.js";

const fetched = [];

pageTest("the first load is under 1.8 MB, gzipped", () => {
  assert.ok(fetched.some((url) => url.endsWith("worker_bg.wasm")), "the worker's requests are seen");
  const bytes = firstLoadBytes(siteFolder, fetched);
  assert.ok(bytes < 1_800_000, `it is ${bytes} bytes`);
}, { prepare: (context) => context.on("request", (request) => fetched.push(request.url())) });
