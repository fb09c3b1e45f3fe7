import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { chromium } from "playwright-core";

/**
 * Starts a headless Chromium: the one that `cargo xtask` names in `CHROMIUM`, or else the one on the PATH.
 * @returns {Promise<import("playwright-core").Browser>}
 */
export function launchChromium() {
  const folders = (process.env.PATH ?? "").split(delimiter);
  const executablePath = process.env.CHROMIUM ?? folders.map((folder) => join(folder, "chromium")).find(existsSync);
  if (executablePath === undefined) {
    throw new Error("`chromium` is not on the PATH: run this through `cargo xtask`, which installs it");
  }
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
}
