import { once } from "node:events";
import express from "express";

/**
 * Serves `folder` under the path `base`, on a free loopback port.
 * @param {string} folder
 * @param {string} [base] begins and ends with a slash
 * @returns {Promise<{ url: string, close: () => void }>}
 */
export function serveFolder(folder, base = "/") {
  return serve(express().use(base, express.static(folder)), base);
}

/**
 * Serves an Express app on a free loopback port.
 * @param {import("express").Express} app
 * @param {string} [base] the path that the returned `url` ends in
 * @returns {Promise<{ url: string, close: () => void }>}
 */
export async function serve(app, base = "/") {
  const server = app.listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = /** @type {import("node:net").AddressInfo} */ (server.address());
  return { url: `http://127.0.0.1:${port}${base}`, close: () => server.close().closeAllConnections() };
}
