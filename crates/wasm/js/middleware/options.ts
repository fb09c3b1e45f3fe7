import type { GatewayRequest } from "../input.js";

/** How middleware learns who is asking. */
export interface MiddlewareOptions<Arguments extends unknown[]> {
  /**
   * Returns fields that add to, or replace, the `method`, `path`, `ip` and `userAgent` that the framework gives.
   * A request with no `client` has its address as its client. No other header is read unless this reads it.
   */
  identify?: (...request: Arguments) => GatewayRequest | null | undefined | Promise<GatewayRequest | null | undefined>;
}
