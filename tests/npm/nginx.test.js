import assert from "node:assert/strict";
import { test } from "node:test";
import { tokenweir } from "./package.js";

const { Gateway, check, replay, tune } = tokenweir;
const CONFIG = `limit_req_zone $binary_remote_addr zone=z:1m rate=1r/m;
location /a { limit_req zone=z; }`;
const LOG = `timestampMs,ip,path\n${"0,192.0.2.1,/a\n".repeat(3)}0,192.0.2.1,/b\n`;

test("an nginx config decides and is tuned", () => {
  const gateway = new Gateway(CONFIG);
  const request = { timestampMs: 0, ip: "192.0.2.1", path: "/a" };
  assert.equal(gateway.handle(request).allowed, true);
  assert.equal(gateway.handle(request).retryAfterMs, 62_500);
  assert.match(tune(LOG, { config: CONFIG, refill: [1] }).config, /burst=2 nodelay/);
});

test("an include and what cannot be followed are not passed over", () => {
  assert.match(check(`${CONFIG} include more;`).errors[0].message, /no files are read/);
  const rewriting = `${CONFIG}\nrewrite ^/b /a;`;
  assert.throws(() => new Gateway(rewriting), /cannot follow/);
  assert.throws(() => replay(rewriting, LOG), /line 3 \(1 row\)/);
  assert.equal(replay(rewriting, LOG, { allowUnfollowed: true }).unfollowed.rows, 1);
});
