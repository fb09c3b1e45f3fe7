import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

/**
 * Installs the tarball in `TOKENWEIR_TARBALL` as a user would, in a new project outside the checkout, which
 * is removed when the process ends. It is offline, since the package may depend on nothing.
 * @returns {string} the project's folder
 */
export function installPackage() {
  const tarball = process.env.TOKENWEIR_TARBALL;
  if (tarball === undefined) throw new Error("TOKENWEIR_TARBALL is not set: run this through `cargo xtask`");
  const project = mkdtempSync(join(tmpdir(), "tokenweir-user-"));
  process.on("exit", () => rmSync(project, { recursive: true, force: true }));
  writeFileSync(join(project, "package.json"), JSON.stringify({ private: true, type: "module" }));
  execFileSync("npm", ["install", "--offline", "--no-audit", "--no-fund", tarball], { cwd: project });
  return project;
}
