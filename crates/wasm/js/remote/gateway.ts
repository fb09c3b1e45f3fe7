import { expectFields, expectObject, expectType, outOfRange, tooLong, wholeNumber } from "../arguments.js";
import { checkRequest } from "../exchange.js";
import { type DecisionWith, type HandleOptions, handleOptions } from "../gateway.js";
import type { Decision } from "../generated/engine.js";
import type { Attribute, GatewayRequest } from "../input.js";
import { Batcher } from "./batcher.js";
import { Service, ServiceFailure } from "./service.js";

const LONGEST_TIMEOUT_MS = 600_000;
/** The service's limit on all of a request's attributes. */
const MOST_BYTES = 16 << 10;

/** How to reach the service, and what to do without it. */
export interface RemoteGatewayOptions {
  /** Whether a request passes while the service is down or silent. Its decision then says `degraded`. */
  onFailure: "allow" | "deny";
  /** The service's API token. */
  token?: string | undefined;
  /** How long a call may take. It is 250 by default. */
  timeoutMs?: number | undefined;
}

/** A request to the service, which goes by its own clock. */
export type RemoteRequest = Omit<GatewayRequest, "timestampMs" | "durationMs">;

/**
 * Asks `tokenweir serve` to decide, so that several processes share their limits. Concurrent calls are sent in batches.
 *
 * @example
 * const gateway = new RemoteGateway("http://limits.internal:8700", { token, onFailure: "allow" });
 * const { allowed } = await gateway.handle({ client: "acme-shop", method: "POST", path: "/v1/orders" });
 */
export class RemoteGateway {
  readonly #service: Service;
  readonly #allowsOnFailure: boolean;
  readonly #batchers = new Map<string, Batcher>();

  constructor(url: string | URL, options: RemoteGatewayOptions) {
    expectFields("options", options ?? {}, ["onFailure", "token", "timeoutMs"]);
    const { onFailure, token, timeoutMs = 250 } = options ?? {};
    if (onFailure !== "allow" && onFailure !== "deny") {
      throw new TypeError('options.onFailure must be "allow" or "deny". It has no default, since neither is right for everyone');
    }
    if (token !== undefined) expectType("options.token", token, "string");
    // Neither message quotes its value, which may be or hold a secret.
    if (token !== undefined && !/^[ -~]*$/.test(token.trim())) throw new RangeError("options.token must be printable ASCII");
    const address = URL.canParse(url) ? new URL(url) : undefined;
    if (address === undefined || !/^https?:$/.test(address.protocol) || address.username || address.password || address.search) {
      throw new TypeError("url must be an address such as http://limits.internal:8700, with no login and no query");
    }
    if (wholeNumber("options.timeoutMs", timeoutMs, LONGEST_TIMEOUT_MS) === 0) throw outOfRange("options.timeoutMs", "at least 1", 0);
    this.#service = new Service(address, token?.trim() || undefined, timeoutMs);
    this.#allowsOnFailure = onFailure === "allow";
  }

  /**
   * Decides a request, and charges it if it passes. If the service fails, `onFailure` decides. If it is overloaded, the
   * request is denied with `STORE_UNAVAILABLE`.
   *
   * It rejects with a `TypeError` or a `RangeError` if a field is wrong, and with an `Error` if the address or the token is.
   */
  handle(request: RemoteRequest): Promise<Decision>;
  /** Like `handle(request)`, and adds an explanation or HTTP headers to the decision. */
  handle<const Options extends HandleOptions>(request: RemoteRequest, options: Options): Promise<DecisionWith<Options>>;
  async handle(request: RemoteRequest, options?: HandleOptions): Promise<Decision> {
    const { explain, headers } = options === undefined ? { explain: false, headers: false } : handleOptions(options);
    try {
      return await this.#batcher(`skipBad&explain=${explain}&headers=${headers}`).decide(toJson(request));
    } catch (error) {
      if (!(error instanceof ServiceFailure)) throw error;
      const degraded = error.kind !== "overload";
      const allowed = degraded && this.#allowsOnFailure;
      return {
        allowed,
        reason: allowed ? "OK" : "STORE_UNAVAILABLE",
        remaining: null,
        limit: null,
        resetAfterMs: null,
        retryAfterMs: null,
        rule: null,
        delayMs: 0,
        shadowDenied: [],
        degraded,
        ...(explain && { explanation: [], resources: [] }),
        ...(headers && { headers: {} }),
      };
    }
  }

  #batcher(query: string): Batcher {
    const batcher = this.#batchers.get(query) ?? new Batcher(this.#service, `v1/check/batch?${query}`);
    this.#batchers.set(query, batcher);
    return batcher;
  }

  /** Releases the `leaseId` of a decision. If the service fails, it rejects, and the lease lasts until its `leaseTtl`. */
  async release(leaseId: string): Promise<void> {
    expectType("leaseId", leaseId, "string");
    if (/^\.{0,2}$/.test(leaseId)) throw outOfRange("leaseId", "that of a decision", leaseId);
    await this.#service.call("DELETE", `v1/leases/${encodeURIComponent(leaseId)}`);
  }

  /**
   * Says how a request ended, as `Gateway.finish` does. If the service fails, it rejects, and the first charge stands.
   * It is safe to try again, since a finish counts once.
   */
  async finish(leaseId: string, attributes: Readonly<Record<string, Attribute>> = {}): Promise<boolean> {
    expectType("leaseId", leaseId, "string");
    expectObject("attributes", attributes);
    checkRequest({ attributes });
    const answer = await this.#service.call("POST", "v1/finish", JSON.stringify({ leaseId, attributes }));
    return (answer as { finished: boolean }).finished;
  }

  /** Lowers usage, as `Gateway.giveBack` does. It rejects if the service fails. */
  async giveBack(request: RemoteRequest): Promise<void> {
    await this.#service.call("POST", "v1/give-back", toJson(request));
  }
}

function toJson(request: GatewayRequest): string {
  checkRequest(request);
  const { timestampMs, durationMs, ...fields } = request;
  if ((timestampMs ?? durationMs ?? null) !== null) {
    throw new TypeError("a request to the service has no timestampMs or durationMs, since that goes by its own clock");
  }
  const json = JSON.stringify(fields);
  if (json.length * 3 > MOST_BYTES && new TextEncoder().encode(json).length > MOST_BYTES) throw tooLong("request", MOST_BYTES);
  return json;
}
