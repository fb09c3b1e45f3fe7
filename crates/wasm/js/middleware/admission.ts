// What the two kinds of middleware have in common.

import { expectFields, expectObject, expectType, isTooLong, wrongType } from "../arguments.js";
import { Gateway, type Needs } from "../gateway.js";
import { httpStatus } from "../generated/engine.js";
import type { GatewayRequest, RequestOutcome } from "../input.js";
import { RemoteGateway } from "../remote/gateway.js";
import { ServiceFailure } from "../remote/service.js";
import type { MiddlewareOptions } from "./options.js";

/** The longest wait that `setTimeout` takes. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;

const TITLES: Record<number, string> = { 403: "Forbidden", 429: "Too Many Requests", 431: "Request Header Fields Too Large", 503: "Service Unavailable" };

/** The service's config is not known here, so it may need anything. */
const NEEDS_OF_SERVICE: Needs = { userAgent: true, keys: ["client", "ip"] };

/** A longer one would use up the room that the service gives a request's text. */
const LONGEST_USER_AGENT = 4096;

const WITH_HEADERS = { headers: true } as const;

type AnyGateway = Gateway | RemoteGateway;

export interface Admission {
  /** For the response, whichever it is. */
  headers: Record<string, string>;
  /** The response to a request that was denied. */
  refusal?: { status: number; body: string };
  delayMs: number;
  /** Finishes the lease, if there is one. A second call does nothing. */
  finish?: (outcome: RequestOutcome) => void;
}

/** What a framework knows of a request. */
export interface Seen extends Pick<GatewayRequest, "method" | "path" | "ip"> {
  userAgent: string | null | undefined;
}

export function expectSetUp(gateway: unknown, options: MiddlewareOptions<never>): void {
  if (!(gateway instanceof Gateway || gateway instanceof RemoteGateway)) throw wrongType("gateway", "a Gateway or a RemoteGateway", gateway);
  expectFields("options", options, ["identify"]);
  if (options.identify !== undefined) expectType("options.identify", options.identify, "function");
}

function needsOf(gateway: AnyGateway): Needs {
  return gateway instanceof Gateway ? Gateway.needs(gateway) : NEEDS_OF_SERVICE;
}

/** Whether the caller's address would pick a state or a block, for a request of which only `known` is known. */
export function needsAddress(gateway: AnyGateway, known: GatewayRequest): boolean {
  const { keys } = needsOf(gateway);
  return !known.ip && (keys.includes("ip") || (keys.includes("client") && known.client === undefined));
}

/** The fields to which a result of `identify` gives a value. */
export function givenFields(identified: GatewayRequest | null | undefined): GatewayRequest {
  const fields = identified ?? {};
  expectObject("the result of options.identify", fields);
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => isGiven(value)));
}

/** Decides a request from what the framework has `seen` of it, and what `identify` has `said`. */
export async function admit(gateway: AnyGateway, { userAgent, ...seen }: Seen, said: GatewayRequest): Promise<Admission> {
  const request: GatewayRequest = { ...seen, ...said };
  if (needsOf(gateway).userAgent && !isGiven(said.attributes?.userAgent)) {
    expectObject("attributes", said.attributes ?? {});
    request.attributes = { ...said.attributes, userAgent: gateway instanceof Gateway ? userAgent : userAgent?.slice(0, LONGEST_USER_AGENT) };
  }
  // A dual-stack socket shows an IPv4 caller as `::ffff:192.0.2.1`, and logs and configs do not.
  if (typeof request.ip === "string") request.ip = request.ip.replace(/^::ffff:(?=[\d.]+$)/i, "");

  let decision;
  try {
    // TypeScript cannot call the overloads of a union.
    decision = await (gateway instanceof Gateway ? gateway.handle(request, WITH_HEADERS) : gateway.handle(request, WITH_HEADERS));
  } catch (error) {
    if (isTooLong(error)) return refusal(431, {}, {});
    throw error;
  }
  const { allowed, reason, retryAfterMs, delayMs, leaseId, headers } = decision;
  if (allowed) {
    return { headers, delayMs, finish: leaseId === undefined ? undefined : (outcome) => void endLease(() => gateway.finish(leaseId, outcome)) };
  }
  // The rules before a `then` that denies have been charged.
  if (leaseId !== undefined) void endLease(() => gateway.release(leaseId));
  return refusal(httpStatus(reason), headers, { reason, retryAfterMs });
}

function refusal(status: number, headers: Record<string, string>, details: object): Admission {
  const body = JSON.stringify({ status, title: TITLES[status], ...details });
  return { headers: { ...headers, "content-type": "application/problem+json" }, refusal: { status, body }, delayMs: 0 };
}

/** There is no caller to tell of a failure. The first charge then stands, and a lease lasts until its `leaseTtl`. */
async function endLease(end: () => unknown): Promise<void> {
  try {
    await end();
  } catch (error) {
    if (!(error instanceof ServiceFailure)) console.warn(`tokenweir: a request could not be finished: ${error}`);
  }
}

function isGiven(value: unknown): boolean {
  return value !== undefined && value !== null && value !== "";
}

/** Calls `then` after `delayMs`, and returns a function that calls it off. */
export function after(delayMs: number, then: () => void): () => void {
  let timer: ReturnType<typeof setTimeout>;
  const wait = (left: number) => {
    const step = Math.min(left, LONGEST_TIMER_MS);
    timer = setTimeout(step === left ? then : () => wait(left - step), step);
  };
  wait(delayMs);
  return () => clearTimeout(timer);
}
