// A request goes to the engine, and a decision comes back, through buffers in the engine's memory.
// That is several times cheaper than passing strings and objects. `src/exchange.rs` is the other side.

import { attributeText, expectObject, outOfRange, tooLong, unknownField, wholeNumber, wrongType } from "./arguments.js";
import { Clock } from "./clock.js";
import { type Decision, type Layout, Outcome, type Reason, initSync, layout } from "./generated/engine.js";
import type { GatewayRequest } from "./input.js";

const FIELDS = "timestampMs client method path ip target resource cost durationMs attributes".split(" ");

// These are in the order in which `src/exchange.rs` reads and writes them.
const [CLIENT, METHOD, PATH, IP, TARGET, RESOURCE, COST, DURATION, NAME, VALUE] = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9];
const [TIME, WALL_TIME, REMAINING, LIMIT, RESET, RETRY, RULE, DELAY] = [0, 1, 2, 3, 4, 5, 6, 7];
const REASONS: readonly Reason[] = ["OK", "RATE_LIMITED", "UNKNOWN_CLIENT", "BLOCKED"];
const NONE = -1;
const KIND_BITS = 4;
const END = -1;

/** Up to this length, a loop copies ASCII sooner than a call to the encoder does. */
const SHORT_TEXT = 24;
/** Text that no rule reads is left out up to this length. Longer text still counts towards the limit. */
const LONGEST_LEFT_OUT = 512;

const encoder = new TextEncoder();
const spareClock = new Clock();
let memory: WebAssembly.Memory;
let limits: Layout;
let pieceBytes: Uint8Array;
let pieceWords: Int32Array;
let numbersView: Float64Array;

/** Compiles and starts the engine. */
export function start(module: BufferSource | WebAssembly.Module): void {
  memory = initSync({ module }).memory;
  limits = layout();
  attach();
}

function attach(): void {
  pieceBytes = new Uint8Array(memory.buffer, limits.pieces, limits.pieceBytes);
  pieceWords = new Int32Array(memory.buffer, limits.pieces, limits.pieceBytes / 4);
  numbersView = new Float64Array(memory.buffer, limits.numbers, DELAY + 1);
}

/** Views are emptied when the engine's memory grows, and are then made anew. */
function attachedNumbers(): Float64Array {
  if (!numbersView.length) attach();
  return numbersView;
}

/**
 * Checks a request, and leaves it for the engine's next call. Returns whether its time is now.
 * `unread` has the bit of each field that the engine's config does not read.
 */
export function writeRequest(request: GatewayRequest, unread: number, clock: Clock): boolean {
  if (typeof request !== "object" || request === null) throw wrongType("request", "a plain object", request);
  if (request.constructor !== Object) expectObject("request", request);
  for (const field in request) {
    if (!isField(field)) throw unknownField("request", field, FIELDS);
  }
  // Getters run here, before anything is written, in case one of them makes a request of its own.
  const { timestampMs, client, method, path, ip, target, resource, cost, durationMs, attributes } = request;
  const others = attributes === undefined || attributes === null ? undefined : entries(attributes);
  const isLive = timestampMs === undefined || timestampMs === null;

  const numbers = attachedNumbers();
  const words = pieceWords;
  let at = 0;
  if (client !== undefined) at = writePiece(words, at, CLIENT, "client", client);
  // A request with no client is its address.
  if (at <= 1) unread &= ~(1 << IP);
  if (method !== undefined) at = writePiece(words, at, METHOD, "method", method);
  if (path !== undefined && !isLeftOut(unread, PATH, path)) at = writePiece(words, at, PATH, "path", path);
  if (ip !== undefined && !isLeftOut(unread, IP, ip)) at = writePiece(words, at, IP, "ip", ip);
  if (target !== undefined && !isLeftOut(unread, TARGET, target)) at = writePiece(words, at, TARGET, "target", target);
  if (resource !== undefined) at = writePiece(words, at, RESOURCE, "resource", resource);
  if (cost !== undefined) at = writeAmount(words, at, COST, "cost", cost, limits.maxCost);
  if (durationMs !== undefined) at = writeAmount(words, at, DURATION, "durationMs", durationMs, limits.maxTimestampMs);
  if (others !== undefined) at = writeAttributes(words, at, others);
  // A store beyond the buffer does nothing, so one check will do.
  if (4 * at >= limits.pieceBytes) throw tooLong("request", limits.maxTextBytes);
  words[at] = END;
  const nowMs = isLive ? clock.steadyMs() : wholeNumber("timestampMs", timestampMs, limits.maxTimestampMs);
  numbers[TIME] = nowMs;
  numbers[WALL_TIME] = isLive ? clock.wallMs(nowMs) : nowMs;
  return isLive;
}

/** Throws what `writeRequest` would. */
export function checkRequest(request: GatewayRequest): void {
  writeRequest(request, 0, spareClock);
}

/** A `switch` compares addresses, where a look-up in `FIELDS` would cost a tenth of a decision. */
function isField(name: string): boolean {
  switch (name) {
    case "client":
    case "method":
    case "path":
    case "timestampMs":
      return true;
    default:
      return FIELDS.includes(name);
  }
}

function entries(attributes: object): [string, unknown][] {
  expectObject("attributes", attributes);
  const found = Object.entries(attributes);
  if (found.length > limits.maxAttributes) {
    throw new RangeError(`attributes has ${found.length} entries, and the limit is ${limits.maxAttributes}`);
  }
  return found;
}

function amount(field: string, value: unknown, most: number): number {
  if (typeof value !== "string") return wholeNumber(field, value, most);
  if (/^\d+$/.test(value)) return wholeNumber(field, Number(value), most);
  // Text that spells a number has the right type, as the number itself would.
  throw (Number.isNaN(Number(value)) ? wrongType : outOfRange)(field, "a whole number, or its digits", value);
}

/** A wrong value is never left out, so that it is refused under any config. */
function isLeftOut(unread: number, kind: number, value: unknown): boolean {
  if ((unread & (1 << kind)) === 0) return false;
  return typeof value === "string" && value.length <= LONGEST_LEFT_OUT && value.isWellFormed();
}

function writeAmount(words: Int32Array, at: number, kind: number, field: string, value: unknown, most: number): number {
  return value === null || value === "" ? at : writePiece(words, at, kind, field, amount(field, value, most));
}

function writeAttributes(words: Int32Array, at: number, attributes: [string, unknown][]): number {
  for (const [name, value] of attributes) {
    at = writePiece(words, at, NAME, "attributes", name);
    at = writePiece(words, at, VALUE, `attributes.${name}`, value);
  }
  return at;
}

/** Writes a piece from the word `at`, and returns the word after it. */
function writePiece(words: Int32Array, at: number, kind: number, field: string, value: unknown): number {
  const string = typeof value === "string" ? value : attributeText(field, value);
  const isCopied = string.length <= SHORT_TEXT && copyAscii(string, words, at + 1);
  const bytes = isCopied ? string.length : encode(field, string, at + 1);
  words[at] = (bytes << KIND_BITS) | kind;
  return at + 1 + ((bytes + 3) >> 2);
}

/** Copies each code unit as a byte, four to a store, and says whether that is the string's UTF-8. */
function copyAscii(string: string, words: Int32Array, at: number): boolean {
  const { length } = string;
  let bits = 0;
  for (let index = 0; index < length; index += 4) {
    const a = string.charCodeAt(index);
    const b = index + 1 < length ? string.charCodeAt(index + 1) : 0;
    const c = index + 2 < length ? string.charCodeAt(index + 2) : 0;
    const d = index + 3 < length ? string.charCodeAt(index + 3) : 0;
    words[at++] = a | (b << 8) | (c << 16) | (d << 24);
    bits |= a | b | c | d;
  }
  return bits < 0x80;
}

function encode(field: string, string: string, at: number): number {
  const { read, written } = encoder.encodeInto(string, pieceBytes.subarray(4 * at, 4 * at + limits.maxTextBytes));
  if (read < string.length) throw tooLong(field, limits.maxTextBytes);
  // The encoder replaces half a surrogate pair, which would give two clients one key.
  if (!string.isWellFormed()) throw outOfRange(field, "well-formed Unicode", string);
  return written;
}

/** Reads the decision that the engine's last call left. */
export function readDecision(outcome: Outcome, ruleNames: readonly string[], resourceNames: readonly string[]): Decision {
  const numbers = attachedNumbers();
  const isLimited = outcome === Outcome.RateLimited;
  return {
    allowed: outcome === Outcome.Allowed,
    reason: REASONS[outcome]!,
    remaining: optional(numbers[REMAINING]!),
    limit: optional(numbers[LIMIT]!),
    resetAfterMs: optional(numbers[RESET]!),
    retryAfterMs: isLimited ? optional(numbers[RETRY]!) : null,
    rule: isLimited ? ruleNames[numbers[RULE]!]! : outcome === Outcome.Blocked ? resourceNames[numbers[RULE]!]! : null,
    delayMs: numbers[DELAY]!,
    shadowDenied: [],
    degraded: false,
  };
}

function optional(value: number): number | null {
  return value === NONE ? null : value;
}
