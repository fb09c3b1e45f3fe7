export { check, diff, inspect, replay, test, tune } from "./analysis.js";
export type { AsText, DiffOptions, InspectOptions, ReplayOptions, TuneOptions } from "./analysis.js";
export { ParseError } from "./errors.js";
export { Gateway, type DecisionWith, type GatewayReplayOptions, type HandleOptions } from "./gateway.js";
export type {
  BannedKey,
  BlockReport,
  CheckReport,
  ClientReport,
  ClientStats,
  ConfigEdit,
  ConfigPart,
  Decision,
  Diagnostic,
  DiffReport,
  InspectReport,
  Notice,
  ReadOptions,
  Reason,
  ReplayReport,
  ReplayTotals,
  ResourceAction,
  ResourceExplanation,
  RuleExplanation,
  RuleLevel,
  TestReport,
  TunedLimit,
  TuneReport,
  UnmetChange,
} from "./generated/engine.js";
export type { Attribute, GatewayRequest, RequestOutcome, Source } from "./input.js";
export { expressMiddleware, type ExpressRequest, type ExpressResponse } from "./middleware/express.js";
export { fetchHandler } from "./middleware/fetch.js";
export type { MiddlewareOptions } from "./middleware/options.js";
export { setOutcome } from "./middleware/outcome.js";
export { RemoteGateway, type RemoteGatewayOptions, type RemoteRequest } from "./remote/gateway.js";
