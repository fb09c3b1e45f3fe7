import type { Gateway } from "../gateway.js";
import { admit, after, expectSetUp } from "./admission.js";
import type { MiddlewareOptions } from "./options.js";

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
  /** Returns a header. */
  get(name: string): string | undefined;
}

/** The part of an Express response that the middleware uses. */
export interface ExpressResponse {
  /** The status to send. */
  statusCode: number;
  /** Whether the response has ended, or the client has gone. */
  readonly closed: boolean;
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
 * It answers 429 to a request that is rate-limited and 403 to an unknown client, sets `Retry-After` and the
 * `RateLimit` headers, waits out `delayMs`, and releases a lease when the response ends or the client goes away.
 */
export function expressMiddleware<Request extends ExpressRequest = ExpressRequest>(
  gateway: Gateway,
  options: MiddlewareOptions<[request: Request]> = {},
): (request: Request, response: ExpressResponse, next: (error?: unknown) => void) => void {
  expectSetUp(gateway, options);

  async function guard(request: Request, response: ExpressResponse, next: () => void): Promise<void> {
    const seen = { method: request.method, path: request.baseUrl + request.path, ip: request.ip };
    const said = await options.identify?.(request);
    // There would be no `close` event to release a lease, and there is nobody to answer.
    if (response.closed) return;

    const { headers, refusal, delayMs, release } = admit(gateway, seen, said);
    if (release !== undefined) response.once("close", release);
    for (const [name, value] of Object.entries(headers)) response.setHeader(name, value);
    if (refusal !== undefined) {
      response.statusCode = refusal.status;
      response.end(refusal.body);
    } else if (delayMs > 0) {
      response.once("close", after(delayMs, next));
    } else {
      next();
    }
  }

  return (request, response, next) => void guard(request, response, next).catch(next);
}
