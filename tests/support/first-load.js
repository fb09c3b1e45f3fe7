import { readFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";

/**
 * Returns the gzipped size of the site's files that were fetched from `urls`.
 * @param {string} folder
 * @param {string[]} urls
 */
export function firstLoadBytes(folder, urls) {
  const names = new Set(urls.map((url) => new URL(url).pathname.split("/").at(-1) || "index.html"));
  return [...names].reduce((sum, name) => sum + gzipSync(readFileSync(join(folder, name))).length, 0);
}
