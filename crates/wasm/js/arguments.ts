// Checks what callers pass, since JavaScript has no types at run time. Each error names the field.

const PLAIN_DATA = ["Object", "Array", "String", "Number", "Boolean", "Null", "Undefined"];

/** Says what a value is, briefly, for an error message. */
function describe(value: unknown): string {
  if (typeof value === "string") return value.length > 40 ? "a long string" : JSON.stringify(value);
  if (value === null || ["undefined", "number", "boolean"].includes(typeof value)) return String(value);
  if (Array.isArray(value)) return "an array";
  return typeof value === "object" ? `an object of class ${className(value)}` : `a ${typeof value}`;
}

/** Unlike `instanceof`, this works on values from another realm, as a test runner's are. */
function className(value: unknown): string {
  return Object.prototype.toString.call(value).slice("[object ".length, -1);
}

const TOO_LONG = "TOKENWEIR_TOO_LONG";

export function tooLong(field: string, mostBytes: number): RangeError {
  return Object.assign(new RangeError(`${field} is too long: a request holds at most ${mostBytes} bytes of text`), { code: TOO_LONG });
}

/** An end user can bring this about, so middleware answers it and does not throw it. */
export function isTooLong(error: unknown): boolean {
  return error instanceof RangeError && "code" in error && error.code === TOO_LONG;
}

export function wrongType(field: string, wanted: string, value: unknown): TypeError {
  return new TypeError(`${field} must be ${wanted}, but it is ${describe(value)}`);
}

export function outOfRange(field: string, wanted: string, value: unknown): RangeError {
  return new RangeError(`${field} must be ${wanted}, but it is ${describe(value)}`);
}

export function unknownField(owner: string, field: string, known: readonly string[]): TypeError {
  return new TypeError(`${owner} has no field ${JSON.stringify(field)}: its fields are ${known.join(", ")}`);
}

/** Refuses a `Map`, a promise and the like too, which would pass for an object with no fields. */
export function expectObject(field: string, value: unknown): void {
  if (className(value) !== "Object") throw wrongType(field, "a plain object", value);
}

export function expectFields(field: string, value: object, known: readonly string[]): void {
  expectObject(field, value);
  const unknown = Object.keys(value).find((name) => !known.includes(name));
  if (unknown !== undefined) throw unknownField(field, unknown, known);
}

export function expectType(field: string, value: unknown, type: "boolean" | "function" | "string"): void {
  if (typeof value !== type) throw wrongType(field, `a ${type}`, value);
}

export function wholeNumber(field: string, value: unknown, most: number): number {
  if (typeof value !== "number") throw wrongType(field, "a number", value);
  if (!(Number.isInteger(value) && value >= 0 && value <= most)) {
    throw outOfRange(field, `a whole number from 0 to ${most}`, value);
  }
  return value;
}

/** Returns an attribute as the engine takes it, where a missing one is empty. */
export function attributeText(field: string, value: unknown): string {
  if (typeof value === "string") return value;
  if (value === undefined || value === null) return "";
  if (typeof value !== "number") throw wrongType(field, "a string or a number", value);
  if (!Number.isFinite(value)) throw outOfRange(field, "finite", value);
  return String(value);
}

export function bytes(field: string, source: unknown): Uint8Array {
  if (typeof source === "string") return new TextEncoder().encode(source);
  if (className(source) === "Uint8Array") return source as Uint8Array;
  if (className(source) === "ArrayBuffer") return new Uint8Array(source as ArrayBuffer);
  throw wrongType(field, "a string, a Uint8Array or an ArrayBuffer", source);
}

/** Returns one file, or several, as a list. */
export function sources(field: string, given: unknown): Uint8Array[] {
  if (!Array.isArray(given)) return [bytes(field, given)];
  if (given.length === 0) throw new RangeError(`${field} must not be an empty array`);
  return Array.from(given, (one, index) => bytes(`${field}[${index}]`, one));
}

/** Returns options as JSON, for the engine to check against its own types, but for those `keptBack`. */
export function optionsJson(options: object, ...keptBack: string[]): string {
  expectObject("options", options);
  const given = Object.entries(options).filter(([name]) => !keptBack.includes(name));
  const paths = new Map<unknown, string>();
  return JSON.stringify(Object.fromEntries(given), function (this: unknown, key, value: unknown) {
    const owner = paths.get(this);
    const path = owner === undefined ? "options" : owner + (Array.isArray(this) ? `[${key}]` : `.${key}`);
    paths.set(value, path);
    // JSON would make `null` or `{}` of these, or leave them out, and they would pass for missing.
    if (typeof value === "number" && !Number.isFinite(value)) throw outOfRange(path, "finite", value);
    if (!PLAIN_DATA.includes(className(value))) throw wrongType(path, "plain data", value);
    return value;
  });
}
