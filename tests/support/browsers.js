import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { chromium, firefox } from "playwright-core";

/**
 * Returns the browser that `cargo xtask` names in `variable`, or else the `program` on the PATH.
 * @param {string} variable
 * @param {string} program
 */
function locate(variable, program) {
  const folders = (process.env.PATH ?? "").split(delimiter);
  const path = process.env[variable] ?? folders.map((folder) => join(folder, program)).find(existsSync);
  if (path === undefined) {
    throw new Error(`\`${program}\` is not on the PATH: run this through \`cargo xtask\`, which installs it`);
  }
  return path;
}

/**
 * Starts a headless Chromium.
 * @param {string[]} [args]
 */
export function launchChromium(args = []) {
  return chromium.launch({ executablePath: locate("CHROMIUM", "chromium"), args: ["--disable-gpu", "--disable-quic", ...args] });
}

/** Starts a headless Firefox as Mozilla ships it. From 1.65, Playwright sends a command that Firefox ESR 153 lacks. */
export function launchFirefox() {
  return firefox.launch({ executablePath: locate("FIREFOX", "firefox-esr"), channel: "moz-firefox" });
}
