import { expectObject, wrongType } from "../arguments.js";
import { checkRequest } from "../exchange.js";
import type { Attribute } from "../input.js";

type Attributes = Readonly<Record<string, Attribute>>;

const outcomes = new WeakMap<object, Attributes>();

/**
 * Adds attributes to the outcome with which middleware finishes a request, beyond its `status`.
 *
 * The request is finished when its response ends or the client goes away, so a handler that streams can call this
 * as it goes. A later value replaces an earlier one, and a `status` replaces the response's.
 *
 * @param request The Express request or the Fetch `Request` that the handler was given.
 * @example
 * setOutcome(request, { outTokens: completion.usage.output_tokens });
 */
export function setOutcome(request: object, attributes: Attributes): void {
  if (typeof request !== "object" || request === null) throw wrongType("request", "the handler's request", request);
  expectObject("attributes", attributes);
  const { timestampMs: _, ...all } = { ...outcomes.get(request), ...attributes };
  // A bad value is thrown here, since the finish has no caller to throw at.
  checkRequest({ attributes: { status: 200, ...all } });
  outcomes.set(request, all);
}

/** A response that was never sent has no `status`. */
export function outcomeOf(request: object, status: number | undefined): Attributes {
  return { status, ...outcomes.get(request) };
}
