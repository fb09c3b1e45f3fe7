import { attributeText, bytes, expectFields, expectObject, expectType, optionsJson, sources, wrongType } from "./arguments.js";
import { Clock } from "./clock.js";
import { readDecision, writeRequest } from "./exchange.js";
import {
  type ClientStats,
  type Decision,
  Engine,
  Outcome,
  type ReadOptions,
  type ResourceExplanation,
  type RuleExplanation,
  type RuleLevel,
  type ReplayTotals,
} from "./generated/engine.js";
import type { GatewayRequest, RequestOutcome, Source } from "./input.js";

/** What to add to a decision. Each costs time, and only when it is asked for. */
export interface HandleOptions {
  /** Adds `resources`, which are those that the request got, and `explanation`, which has each rule's part. */
  explain?: boolean | undefined;
  /** Adds `headers`: `Retry-After` and the `RateLimit` headers, as far as they apply. */
  headers?: boolean | undefined;
}

/** A decision, with what the options asked for. */
export type DecisionWith<Options extends HandleOptions> = Decision &
  (Options extends { explain: true } ? { explanation: RuleExplanation[]; resources: ResourceExplanation[] } : unknown) &
  (Options extends { headers: true } ? { headers: Record<string, string> } : unknown);

/** How a gateway reads and replays a log. */
export interface GatewayReplayOptions extends ReadOptions {
  /** An array to which each decision is appended, in order. */
  decisions?: Decision[];
}

/** @internal */
export interface Needs {
  userAgent: boolean;
  /** The attributes that pick a state or a block. */
  keys: readonly string[];
}

/**
 * Decides requests under a config, and keeps their usage.
 *
 * Its memory is freed when it is garbage-collected.
 *
 * @example
 * const gateway = new Gateway("plan=pro capacity=10 refill=5\nclient=acme plan=pro");
 * gateway.handle({ client: "acme", method: "POST" }).remaining; // 8
 */
export class Gateway {
  readonly #engine: Engine;
  readonly #clock = new Clock();
  #ruleNames: readonly string[] = [];
  #resourceNames: readonly string[] = [];
  #unread = 0;
  #needs: Needs = { userAgent: false, keys: [] };

  /**
   * @param config A plan file, a JSON policy or an nginx config.
   * @throws {ParseError} If the config has errors.
   */
  constructor(config: Source) {
    this.#engine = new Engine(bytes("config", config));
    this.#followConfig();
  }

  /**
   * Decides a request, and charges it if it passes. A denial is a decision, and is not thrown.
   *
   * A request with no `timestampMs` is decided now, and lets the gateway forget keys that have gone idle.
   *
   * @throws {TypeError | RangeError} If a field is wrong. Nothing is charged.
   */
  handle(request: GatewayRequest): Decision;
  /** Like `handle(request)`, and adds an explanation or HTTP headers to the decision. */
  handle<const Options extends HandleOptions>(request: GatewayRequest, options: Options): DecisionWith<Options>;
  handle(request: GatewayRequest, options?: HandleOptions): Decision {
    if (options !== undefined) return this.#handleInDetail(request, options);
    const outcome = this.#engine.handle(writeRequest(request, this.#unread, this.#clock));
    if (outcome < Outcome.TooRich) return readDecision(outcome, this.#ruleNames, this.#resourceNames);
    // Only the slower call can say why a request was refused.
    return outcome === Outcome.TooRich ? this.#engine.lastDecision() : this.#handleInDetail(request, {});
  }

  #handleInDetail(request: GatewayRequest, options: HandleOptions): Decision {
    const { explain, headers } = handleOptions(options);
    return this.#engine.handleInDetail(writeRequest(request, this.#unread, this.#clock), explain, headers);
  }

  /**
   * Handles the rows of a log in any format, or of several in order. Usage carries on from call to call.
   *
   * @throws {ParseError} If a row cannot be read, and then nothing is charged. If it can be read and not
   * decided, as when it names an undefined resource, the rows before it stay charged.
   */
  replay(log: Source | readonly Source[], options: GatewayReplayOptions = {}): ReplayTotals {
    const readOptions = optionsJson(options, "decisions");
    const { decisions } = options;
    if (decisions !== undefined && !Array.isArray(decisions)) throw wrongType("options.decisions", "an array", decisions);
    const decided: Decision[] | undefined = decisions && [];
    const totals = this.#engine.replay(sources("log", log), readOptions, decided);
    for (const decision of decided ?? []) decisions?.push(decision);
    return totals;
  }

  /**
   * Returns how many of a client's requests were allowed and denied. They are zero before a listed client's
   * first request. For any other client it is `null`, unless the config has let it in and it is still remembered.
   */
  stats(client: string | number): ClientStats | null {
    return this.#engine.stats(clientText(client));
  }

  /**
   * Returns what is left in each rule, and changes nothing.
   *
   * Given a client, these are the rules whose keys follow from the client and its profile, at `timestampMs`
   * or now. Given a request, they are the rules that it would meet, at its time.
   */
  levels(client: string | number, timestampMs?: number): RuleLevel[];
  levels(request: GatewayRequest): RuleLevel[];
  levels(subject: string | number | GatewayRequest, timestampMs?: number): RuleLevel[] {
    if (typeof subject !== "object") {
      writeRequest({ timestampMs }, this.#unread, this.#clock);
      return this.#engine.clientLevels(clientText(subject));
    }
    if (timestampMs !== undefined) throw new TypeError("timestampMs must be a field of the request");
    writeRequest(subject, this.#unread, this.#clock);
    return this.#engine.levels();
  }

  /** Releases the `leaseId` of a decision. A second release, or one after expiry, does nothing. */
  release(leaseId: string): void {
    expectType("leaseId", leaseId, "string");
    this.#engine.release(leaseId);
  }

  /**
   * Says how a request ended. That releases its `leaseId`, and corrects the cost of each resource that has
   * `countIf` or `finalCost`. Returns whether there was anything to do, which a second finish never has.
   *
   * @example
   * gateway.finish(decision.leaseId, { status: 200, outTokens: 512 });
   *
   * @throws {RangeError} If the id is damaged, or is another gateway's. Nothing changes.
   */
  finish(leaseId: string, outcome: RequestOutcome = {}): boolean {
    expectType("leaseId", leaseId, "string");
    expectObject("attributes", outcome);
    const { timestampMs, ...attributes } = outcome;
    return this.#engine.finish(leaseId, writeRequest({ timestampMs, attributes }, 0, this.#clock));
  }

  /**
   * Lowers usage in each rule that the request would be charged to, by its own `cost` or else the
   * resource's, and never below zero. Leases are untouched.
   */
  giveBack(request: GatewayRequest): void {
    writeRequest(request, this.#unread, this.#clock);
    this.#engine.giveBack();
  }

  /**
   * Changes the config. A rule of the same name, kind and key keeps its usage and its leases.
   *
   * @throws {ParseError} If the config has errors. The old one then stays.
   */
  setConfig(config: Source): void {
    this.#engine.setConfig(bytes("config", config));
    this.#followConfig();
  }

  #followConfig(): void {
    this.#ruleNames = this.#engine.ruleNames();
    this.#resourceNames = this.#engine.resourceNames();
    this.#unread = this.#engine.unreadFields();
    this.#needs = { userAgent: this.#engine.reads("userAgent"), keys: this.#engine.keyAttributes() };
    this.#clock.readsWallClock = this.#engine.readsWallClock();
  }

  /**
   * What the config of `gateway` needs of a request.
   * @internal
   */
  static needs(gateway: Gateway): Needs {
    return gateway.#needs;
  }

  /** How many states are kept: one for each rule and key. */
  get keyCount(): number {
    return this.#engine.keyCount();
  }
}

/** @internal */
export function handleOptions(options: HandleOptions): { explain: boolean; headers: boolean } {
  expectFields("options", options, ["explain", "headers"]);
  const { explain = false, headers = false } = options;
  expectType("options.explain", explain, "boolean");
  expectType("options.headers", headers, "boolean");
  return { explain, headers };
}

function clientText(client: unknown): string {
  if (client === undefined || client === null) throw wrongType("client", "a string or a number", client);
  return attributeText("client", client);
}
