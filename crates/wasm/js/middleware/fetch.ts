import { expectType } from "../arguments.js";
import type { Gateway } from "../gateway.js";
import type { RemoteGateway } from "../remote/gateway.js";
import { admit, after, expectSetUp, givenFields, needsAddress } from "./admission.js";
import type { MiddlewareOptions } from "./options.js";
import { outcomeOf } from "./outcome.js";

/**
 * Wraps a handler that takes a Fetch `Request`, so that `gateway` is asked first.
 *
 * It answers 429 to a request that is rate-limited and 403 to a block or an unknown client, sets `Retry-After` and
 * the `RateLimit` headers, waits out `delayMs`, and finishes the request when the body ends or the client goes away.
 *
 * A `Request` does not carry the caller's address. `identify` gets all of the handler's arguments, so it can
 * take `ip` from where the runtime puts it.
 *
 * @throws {TypeError} If there is no `identify`, and the config limits or blocks by client or by address, as a service's may.
 */
export function fetchHandler<Rest extends unknown[] = []>(
  gateway: Gateway | RemoteGateway,
  handler: (request: Request, ...rest: Rest) => Response | Promise<Response>,
  options: MiddlewareOptions<[request: Request, ...rest: Rest]> = {},
): (request: Request, ...rest: Rest) => Promise<Response> {
  expectSetUp(gateway, options);
  expectType("handler", handler, "function");
  expectCallersApart(gateway, options);

  return async (request, ...rest) => {
    // The gateway may have been given another config since.
    expectCallersApart(gateway, options);
    const { method, url, signal } = request;
    const said = givenFields(await options.identify?.(request, ...rest));
    signal.throwIfAborted();

    const seen = { method, path: new URL(url).pathname, userAgent: request.headers.get("user-agent") };
    const { headers, refusal, delayMs, finish } = await admit(gateway, seen, said);
    if (refusal !== undefined) return new Response(refusal.body, { status: refusal.status, headers });
    let status: number | undefined;
    const end = () => finish?.(outcomeOf(request, status));
    if (finish !== undefined) signal.addEventListener("abort", end, { once: true });
    try {
      signal.throwIfAborted();
      if (delayMs > 0) await sleep(delayMs, signal);
      const response = await handler(request, ...rest);
      // A network error has a status of 0.
      status = response.status || undefined;
      // Nobody reads the body that answers `HEAD`.
      const holdsLease = finish !== undefined && response.body !== null && method !== "HEAD";
      if (!holdsLease) end();
      return withHeaders(response, holdsLease ? untilEnd(response.body, end) : response.body, headers);
    } catch (error) {
      end();
      throw error;
    }
  };
}

function expectCallersApart(gateway: Gateway | RemoteGateway, { identify }: MiddlewareOptions<never>): void {
  if (identify !== undefined || !needsAddress(gateway, {})) return;
  throw new TypeError(
    "fetchHandler needs options.identify: the config limits or blocks by client or address, and a Request carries " +
      "neither, so all callers would count as one. Return { client } or { ip } from it",
  );
}

function sleep(delayMs: number, signal: AbortSignal): Promise<void> {
  return new Promise((resolve, reject) => {
    const cancel = after(delayMs, resolve);
    const abort = () => {
      cancel();
      reject(signal.reason);
    };
    signal.addEventListener("abort", abort, { once: true });
  });
}

/** Passes `body` on, and calls `ended` when it has been read, has failed or is cancelled. */
function untilEnd(body: ReadableStream, ended: () => void): ReadableStream {
  const { readable, writable } = new TransformStream();
  body.pipeTo(writable).then(ended, ended);
  return readable;
}

/** Makes a new response, since the headers of one from `fetch` or `Response.redirect` cannot be changed. */
function withHeaders(response: Response, body: ReadableStream | null, headers: Record<string, string>): Response {
  // A network error or a WebSocket upgrade cannot be made anew.
  if (response.status < 200) return response;
  const copy = new Response(body, response);
  for (const [name, value] of Object.entries(headers)) copy.headers.set(name, value);
  return copy;
}
