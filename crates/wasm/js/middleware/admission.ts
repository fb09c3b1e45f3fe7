// What the two kinds of middleware have in common.

import { expectFields, expectObject, expectType, wrongType } from "../arguments.js";
import { Gateway } from "../gateway.js";
import { httpStatus } from "../generated/engine.js";
import type { GatewayRequest, RequestOutcome } from "../input.js";
import type { MiddlewareOptions } from "./options.js";

/** The longest wait that `setTimeout` takes. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;

const TITLES: Record<number, string> = { 403: "Forbidden", 429: "Too Many Requests" };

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
  if (!(gateway instanceof Gateway)) throw wrongType("gateway", "a Gateway", gateway);
  expectFields("options", options, ["identify"]);
  if (options.identify !== undefined) expectType("options.identify", options.identify, "function");
}

/** The fields to which a result of `identify` gives a value. */
export function givenFields(identified: GatewayRequest | null | undefined): GatewayRequest {
  const fields = identified ?? {};
  expectObject("the result of options.identify", fields);
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => isGiven(value)));
}

/** Decides a request from what the framework has `seen` of it, and what `identify` has `said`. */
export function admit(gateway: Gateway, { userAgent, ...seen }: Seen, said: GatewayRequest): Admission {
  const request: GatewayRequest = { ...seen, ...said };
  if (Gateway.readsUserAgent(gateway) && !isGiven(said.attributes?.userAgent)) {
    expectObject("attributes", said.attributes ?? {});
    request.attributes = { ...said.attributes, userAgent };
  }
  // A dual-stack socket shows an IPv4 caller as `::ffff:192.0.2.1`, and logs and configs do not.
  if (typeof request.ip === "string") request.ip = request.ip.replace(/^::ffff:(?=[\d.]+$)/i, "");

  const { allowed, reason, retryAfterMs, delayMs, leaseId, headers } = gateway.handle(request, { headers: true });
  if (allowed) {
    return { headers, delayMs, finish: leaseId === undefined ? undefined : (outcome) => gateway.finish(leaseId, outcome) };
  }
  const status = httpStatus(reason);
  const body = JSON.stringify({ status, title: TITLES[status], reason, retryAfterMs });
  return { headers: { ...headers, "content-type": "application/problem+json" }, refusal: { status, body }, delayMs };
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
