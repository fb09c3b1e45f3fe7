// A request goes to the engine, and a decision comes back, through buffers in the engine's memory.
// That is several times cheaper than passing strings and objects. `src/exchange.rs` is the other side.

import { attributeText, expectObject, outOfRange, unknownField, wholeNumber, wrongType } from "./arguments.js";
import { type Decision, type Layout, type Reason, initSync, layout } from "./generated/engine.js";
import type { GatewayRequest } from "./input.js";

const FIELDS = "timestampMs client method path ip target resource cost durationMs attributes".split(" ");

// These are in the order in which `src/exchange.rs` reads and writes them.
const [CLIENT, METHOD, PATH, IP, TARGET, RESOURCE, NAME, VALUE] = [0, 1, 2, 3, 4, 5, 6, 7];
const [TIME, COST, DURATION] = [0, 1, 2];
const [REASON, REMAINING, LIMIT, RESET, RETRY, RULE, DELAY] = [0, 1, 2, 3, 4, 5, 6];
const REASONS: readonly Reason[] = ["OK", "RATE_LIMITED", "UNKNOWN_CLIENT"];
const NONE = -1;

const encoder = new TextEncoder();
let memory: WebAssembly.Memory;
let limits: Layout;
let text: Uint8Array;
let pieces: Uint32Array;
let numbersView: Float64Array;
let textLength = 0;
let pieceCount = 0;

/** Compiles and starts the engine. */
export function start(module: BufferSource): void {
  memory = initSync({ module }).memory;
  limits = layout();
  attach();
}

function attach(): void {
  text = new Uint8Array(memory.buffer, limits.text, limits.maxTextBytes);
  pieces = new Uint32Array(memory.buffer, limits.pieces, limits.pieceCapacity);
  numbersView = new Float64Array(memory.buffer, limits.numbers, DELAY + 1);
}

/** Views are emptied when the engine's memory grows, and are then made anew. */
function attachedNumbers(): Float64Array {
  if (numbersView.length === 0) attach();
  return numbersView;
}

export function time(timestampMs: unknown): number {
  return wholeNumber("timestampMs", timestampMs, limits.maxTimestampMs);
}

/** Checks a request, and leaves it for the engine's next call. Returns whether its time is now. */
export function writeRequest(request: GatewayRequest): boolean {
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
  numbers[TIME] = isLive ? Date.now() : time(timestampMs);
  numbers[COST] = cost === undefined ? NONE : amount("cost", cost, limits.maxCost);
  numbers[DURATION] = durationMs === undefined ? NONE : amount("durationMs", durationMs, limits.maxTimestampMs);
  textLength = pieceCount = 0;
  if (client !== undefined) writePiece(CLIENT, "client", client);
  if (method !== undefined) writePiece(METHOD, "method", method);
  if (path !== undefined) writePiece(PATH, "path", path);
  if (ip !== undefined) writePiece(IP, "ip", ip);
  if (target !== undefined) writePiece(TARGET, "target", target);
  if (resource !== undefined) writePiece(RESOURCE, "resource", resource);
  if (others !== undefined) writeAttributes(others);
  pieces[0] = pieceCount;
  return isLive;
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
  if (value === null || value === "") return NONE;
  if (typeof value !== "string") return wholeNumber(field, value, most);
  if (/^\d+$/.test(value)) return wholeNumber(field, Number(value), most);
  // Text that spells a number has the right type, as the number itself would.
  throw (Number.isNaN(Number(value)) ? wrongType : outOfRange)(field, "a whole number, or its digits", value);
}

function writeAttributes(attributes: [string, unknown][]): void {
  for (const [name, value] of attributes) {
    writePiece(NAME, "attributes", name);
    writePiece(VALUE, `attributes.${name}`, value);
  }
}

function writePiece(kind: number, field: string, value: unknown): void {
  const string = typeof value === "string" ? value : attributeText(field, value);
  const buffer = text;
  const from = textLength;
  const { length } = string;
  // For short ASCII, a loop is quicker than a call to the encoder.
  const isAscii = length <= 64 && from + length <= buffer.length && copyAscii(string, buffer, from);
  const end = from + (isAscii ? length : encode(field, string, buffer.subarray(from)));
  textLength = end;
  pieces[++pieceCount] = (end << 3) | kind;
}

/** Copies each code unit as a byte, and says whether that is the string's UTF-8. */
function copyAscii(string: string, buffer: Uint8Array, from: number): boolean {
  let bits = 0;
  for (let index = 0, { length } = string; index < length; index++) {
    const code = string.charCodeAt(index);
    buffer[from + index] = code;
    bits |= code;
  }
  return bits < 0x80;
}

function encode(field: string, string: string, room: Uint8Array): number {
  const { read, written } = encoder.encodeInto(string, room);
  if (read < string.length) {
    throw new RangeError(`${field} is too long: a request holds at most ${limits.maxTextBytes} bytes of text`);
  }
  // The encoder replaces half a surrogate pair, which would give two clients one key.
  if (!string.isWellFormed()) throw outOfRange(field, "well-formed Unicode", string);
  return written;
}

/** Reads the decision that the engine's last call left. */
export function readDecision(ruleNames: readonly string[]): Decision {
  const numbers = attachedNumbers();
  const reason = numbers[REASON]!;
  const rule = numbers[RULE]!;
  return {
    allowed: reason === 0,
    reason: REASONS[reason]!,
    remaining: optional(numbers[REMAINING]!),
    limit: optional(numbers[LIMIT]!),
    resetAfterMs: optional(numbers[RESET]!),
    retryAfterMs: optional(numbers[RETRY]!),
    rule: rule === NONE ? null : ruleNames[rule]!,
    delayMs: numbers[DELAY]!,
    shadowDenied: [],
    degraded: false,
  };
}

function optional(value: number): number | null {
  return value === NONE ? null : value;
}
