// `import` and `require` share one engine, and so one `ParseError` for `instanceof`.
export { Gateway, ParseError, RemoteGateway, check, diff, expressMiddleware, fetchHandler, inspect, replay, setOutcome, test, tune } from "./node.cjs";
