import { bytes, expectFields, optionsJson, outOfRange, sources } from "./arguments.js";
import * as engine from "./generated/engine.js";
import type {
  CheckReport,
  DiffReport,
  Gate,
  InspectOptions as InspectGoal,
  InspectReport,
  ReadOptions,
  ReplayOptions as ReplayGoal,
  ReplayReport,
  Selection,
  TestReport,
  TuneOptions as TuneGoal,
  TuneReport,
} from "./generated/engine.js";
import type { Source } from "./input.js";

/** How to read logs, and which of their rows to report. */
export interface LogOptions extends ReadOptions, Selection {
  /** `"json"` is the default, and gives the report as an object. */
  format?: "json";
}

/** What to inspect. */
export interface InspectOptions extends LogOptions, InspectGoal {}

/** What to report of a replay, and how clients react. */
export interface ReplayOptions extends LogOptions, ReplayGoal {
  /** Puts every client that is not listed on this plan. */
  defaultPlan?: string;
  /** Goes on without the directives of an nginx config that cannot be followed. */
  allowUnfollowed?: boolean;
}

/** The same for a diff, and the bounds of its `gate`. */
export interface DiffOptions extends ReplayOptions, Gate {}

/** What to tune, and what for. */
export interface TuneOptions extends LogOptions, TuneGoal {
  /** Answers for each plan, bucket, window or `concurrency` rule of this config, in place of one bucket for each client. */
  config?: Source;
  /** Puts every client that the config does not list on this plan. */
  defaultPlan?: string;
  /** Goes on without the directives of an nginx config that cannot be followed. */
  allowUnfollowed?: boolean;
}

/** Options that ask for a report as text. `top` is how many rows each table shows. */
export type AsText<Options> = Omit<Options, "format"> & { format: "table" | "markdown" | "html"; top?: number };

type Logs = Source | readonly Source[];

/** Lists all of a config's errors and warnings, and throws for neither. */
export function check(config: Source): CheckReport {
  return engine.check(bytes("config", config));
}

/**
 * Runs a file of tests against a config, or several files. A test that fails is in the report, and is not thrown.
 * @throws {ParseError} If the config or a file is bad.
 */
export function test(config: Source, tests: Source | object, options?: { format?: "json" }): TestReport;
export function test(config: Source, tests: Source | object, options: { format: "junit" }): string;
export function test(config: Source, tests: Source | object, options: { format?: string } = {}): TestReport | string {
  expectFields("options", options, ["format"]);
  const { format = "json" } = options;
  if (format !== "json" && format !== "junit") throw outOfRange("options.format", '"json" or "junit"', format);
  const asText = (file: unknown) => (typeof file === "object" && file !== null && "tests" in file ? JSON.stringify(file, null, 2) : file);
  const files = sources("tests", Array.isArray(tests) ? tests.map(asText) : asText(tests));
  return engine.test(bytes("config", config), files, format === "junit");
}

/**
 * Says what a log holds and who stands apart in it. With `draft`, it adds a policy that fits.
 * @throws {ParseError} If a row is bad.
 */
export function inspect(log: Logs, options?: InspectOptions): InspectReport;
export function inspect(log: Logs, options: AsText<InspectOptions>): string;
export function inspect(log: Logs, options: object = {}): InspectReport | string {
  return engine.inspect(sources("log", log), optionsJson(options));
}

/**
 * Decides each row of a log in any format, or of several in order, and tells who was throttled.
 * @throws {ParseError} If the config or a row is bad.
 */
export function replay(config: Source, log: Logs, options?: ReplayOptions): ReplayReport;
export function replay(config: Source, log: Logs, options: AsText<ReplayOptions>): string;
export function replay(config: Source, log: Logs, options: object = {}): ReplayReport | string {
  return engine.replay(bytes("config", config), sources("log", log), optionsJson(options));
}

/**
 * Decides each row under both configs, and tells who is newly denied and newly allowed.
 * `unmetChanges` lists the changes that no row met, about which the log says nothing.
 * @throws {ParseError} If a config or a row is bad.
 */
export function diff(oldConfig: Source, newConfig: Source, log: Logs, options?: DiffOptions): DiffReport;
export function diff(oldConfig: Source, newConfig: Source, log: Logs, options: AsText<DiffOptions>): string;
export function diff(oldConfig: Source, newConfig: Source, log: Logs, options: object = {}): DiffReport | string {
  return engine.diff(bytes("oldConfig", oldConfig), bytes("newConfig", newConfig), sources("log", log), optionsJson(options));
}

/**
 * Finds the least limits that deny nothing, or that keep to `spare` and `maxDenied`.
 * @throws {ParseError} If the config or a row is bad.
 */
export function tune(log: Logs, options?: TuneOptions): TuneReport;
export function tune(log: Logs, options: AsText<TuneOptions>): string;
export function tune(log: Logs, options: Pick<TuneOptions, "config"> = {}): TuneReport | string {
  const json = optionsJson(options, "config");
  const config = options.config ?? undefined;
  return engine.tune(config === undefined ? undefined : bytes("options.config", config), sources("log", log), json);
}
