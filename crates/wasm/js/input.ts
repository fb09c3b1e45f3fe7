/** The text of a config or a log, or the bytes of its file. A log's bytes may be gzipped. */
export type Source = string | Uint8Array | ArrayBuffer;

/** An attribute is text, or a number that stands for its text. `null` and `""` mean that it is missing. */
export type Attribute = string | number | null | undefined;

/** A request to decide. Every field is optional. */
export interface GatewayRequest {
  /** Whole milliseconds since the epoch. By default, now. */
  timestampMs?: number | null | undefined;
  /** Who is asking. */
  client?: Attribute;
  /** The HTTP method, in any case. */
  method?: Attribute;
  /** The path as it was sent, with or without its query. */
  path?: Attribute;
  /** The caller's address, without a port. */
  ip?: Attribute;
  /** What the request acts on, such as an account or a mailbox. */
  target?: Attribute;
  /** The one resource that the request gets, in place of those that match it. */
  resource?: Attribute;
  /** A whole number of tokens, for resources that have no cost of their own. */
  cost?: Attribute;
  /** How long the request lasts, if that is known. Its lease then ends by itself. */
  durationMs?: Attribute;
  /** Any other attributes that the policy reads, such as `userAgent`. */
  attributes?: Readonly<Record<string, Attribute>> | null | undefined;
}

/** How a request ended: `status`, and whatever else a `countIf` or a `finalCost` reads. */
export interface RequestOutcome {
  /** When it ended. By default that is now or, if the last request carried its own time, that time. */
  readonly timestampMs?: number | null | undefined;
  readonly [attribute: string]: Attribute;
}
