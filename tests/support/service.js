import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = /** @type {import("node:net").AddressInfo} */ (server.address());
  await once(server.close(), "close");
  return port;
}

/**
 * Starts the `tokenweir serve` that `TOKENWEIR_BIN` names, on a free loopback port.
 * @param {string} config
 * @param {Record<string, string>} [variables]
 */
export async function startService(config, variables = {}) {
  const [cwd, listen] = [mkdtempSync(join(tmpdir(), "tokenweir-service-")), `127.0.0.1:${await freePort()}`];
  writeFileSync(join(cwd, "config"), config);
  const env = { ...process.env, HOME: cwd, XDG_STATE_HOME: cwd, ...variables };
  const child = spawn(process.env.TOKENWEIR_BIN ?? "tokenweir", ["serve", "--config", "config", "--listen", listen], { cwd, env, stdio: "ignore" });
  const [url, exited] = [`http://${listen}`, once(child, "exit")];
  while (!(await fetch(`${url}/readyz`).then((response) => response.ok, () => false))) {
    if (child.exitCode !== null) throw new Error(`the service has exited with ${child.exitCode}`);
    await sleep(20);
  }
  const stop = async () => {
    child.kill("SIGKILL");
    await exited;
    rmSync(cwd, { recursive: true, force: true });
  };
  return { url, child, stop };
}

/** Starts the `redis-server` on the PATH, on a free loopback port. */
export async function startRedis() {
  const port = await freePort();
  const child = spawn("redis-server", ["--bind", "127.0.0.1", "--port", `${port}`, "--save", ""], { cwd: tmpdir(), stdio: ["ignore", "pipe", "inherit"] });
  const exited = once(child, "exit");
  await new Promise((resolve, reject) => {
    child.stdout.on("data", (text) => String(text).includes("Ready to accept") && resolve(undefined));
    exited.then(() => reject(new Error("Redis has exited")), reject);
  });
  const stop = async () => {
    child.kill("SIGKILL");
    await exited;
  };
  return { url: `redis://127.0.0.1:${port}`, stop };
}
