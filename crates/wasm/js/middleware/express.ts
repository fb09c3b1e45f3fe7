import type { Gateway } from "../gateway.js";
import type { RemoteGateway } from "../remote/gateway.js";
import { admit, after, expectSetUp, givenFields, needsAddress } from "./admission.js";
import { type Connection, onEnd } from "./connection.js";
import type { MiddlewareOptions } from "./options.js";
import { outcomeOf } from "./outcome.js";
import { ProxyWatch } from "./proxy-watch.js";

/** The part of an Express request that the middleware reads, and that `identify` most often does. */
export interface ExpressRequest {
  /** The HTTP method. */
  readonly method: string;
  /** The path that the router is mounted on. */
  readonly baseUrl: string;
  /** The rest of the path. */
  readonly path: string;
  /** The caller's address, as far as the app's `trust proxy` setting believes it. */
  readonly ip?: string | undefined;
  /** The connection that it came on. */
  readonly socket: Connection;
  /** Returns a header. */
  get(name: string): string | undefined;
}

/** The part of an Express response that the middleware uses. */
export interface ExpressResponse {
  /** The status to send. */
  statusCode: number;
  /** Whether the response has ended, or the client has gone. */
  readonly closed: boolean;
  /** Whether it is too late to set a header or a status. */
  readonly headersSent: boolean;
  /** Sets a header. */
  setHeader(name: string, value: string): unknown;
  /** Sends the body. */
  end(body: string): unknown;
  /** Listens for the end of the response or of the connection. */
  once(event: "close", listener: () => void): unknown;
}

/**
 * Returns Express middleware that asks `gateway` about each request.
 *
 * It answers 429 to a request that is rate-limited and 403 to a block or an unknown client, sets `Retry-After` and
 * the `RateLimit` headers, waits out `delayMs`, and finishes the request when the response ends or the client goes away.
 */
export function expressMiddleware<Request extends ExpressRequest = ExpressRequest>(
  gateway: Gateway | RemoteGateway,
  options: MiddlewareOptions<[request: Request]> = {},
): (request: Request, response: ExpressResponse, next: (error?: unknown) => void) => void {
  expectSetUp(gateway, options);
  const proxyWatch = new ProxyWatch();

  async function guard(request: Request, response: ExpressResponse, next: () => void): Promise<void> {
    const { method, ip, socket } = request;
    const seen = { method, path: request.baseUrl + request.path, ip, userAgent: request.get("user-agent") };
    const said = givenFields(await options.identify?.(request));
    // There would be no `close` event to finish a lease, and there is nobody to answer.
    const isGone = () => response.closed || socket.destroyed;
    if (isGone()) return;
    if (needsAddress(gateway, said)) proxyWatch.see(ip, socket.remoteAddress, request.get("x-forwarded-for"));

    const { headers, refusal, delayMs, finish } = await admit(gateway, seen, said);
    if (isGone()) return finish?.(outcomeOf(request, undefined));
    if (finish !== undefined) {
      onEnd(response, socket, () => finish(outcomeOf(request, response.headersSent ? response.statusCode : undefined)));
    }
    if (!response.headersSent) for (const [name, value] of Object.entries(headers)) response.setHeader(name, value);
    if (refusal !== undefined) refuse(response, socket, refusal);
    else if (delayMs > 0) onEnd(response, socket, after(delayMs, next));
    else next();
  }

  return (request, response, next) => void guard(request, response, next).catch(next);
}

function refuse(response: ExpressResponse, connection: Connection, refusal: { status: number; body: string }): void {
  // With a 200 on its way, only a broken connection tells the caller that the request failed.
  if (response.headersSent) return void connection.destroy();
  response.statusCode = refusal.status;
  response.end(refusal.body);
}
