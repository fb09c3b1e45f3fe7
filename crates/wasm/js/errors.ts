import type { Diagnostic } from "./generated/engine.js";

/** A config or a log that cannot be read. */
export class ParseError extends Error {
  static {
    this.prototype.name = "ParseError";
  }

  /** The argument that is at fault, such as `config`, `newConfig`, `log` or `log[1]`. */
  readonly source: string;
  /** The line, counted from 1. It is 0 for a fault in no one line, such as a cut-off gzip file. */
  readonly line: number;
  /** The first column of the fault, in characters, counted from 1. */
  readonly column: number;
  /** The column after the fault. */
  readonly endColumn: number;
  /** The fix, where there is an obvious one. */
  readonly hint: string | null;
  /** Every error that was found, this one first. A config reports all of its errors at once. */
  readonly errors: readonly Diagnostic[];

  /** @internal */
  constructor(source: string, errors: readonly [Diagnostic, ...Diagnostic[]]) {
    const [{ file, line, column, endColumn, message, hint }] = errors;
    const place = line === 0 ? source : `${file ?? source}:${line}:${column}`;
    super(`${place}: ${message}${hint === null ? "" : ` (${hint})`}`);
    this.source = source;
    this.line = line;
    this.column = column;
    this.endColumn = endColumn;
    this.hint = hint;
    this.errors = errors;
  }
}
