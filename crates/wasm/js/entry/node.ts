import { readFileSync } from "node:fs";
import { join } from "node:path";
import { start } from "../exchange.js";

start(readFileSync(join(__dirname, "tokenweir.wasm")));

export * from "../index.js";
