// Gathers concurrent requests into batches. Whatever arrives while calls are under way goes into the
// next, so batches grow with the load, and an idle process adds no delay.

import type { Decision } from "../generated/engine.js";
import { type Service, ServiceFailure } from "./service.js";

/** With two, this process reads one answer while the service decides the other batch. */
const CALLS_AT_ONCE = 2;
const REQUESTS_IN_A_BATCH = 1000;
/** In UTF-16 units, which stays far below the service's limit in bytes. */
const TEXT_IN_A_BATCH = 1 << 20;

interface Waiting {
  json: string;
  resolve(decision: Decision): void;
  reject(error: unknown): void;
}

export class Batcher {
  readonly #service: Service;
  readonly #route: string;
  #waiting: Waiting[] = [];
  #calls = 0;

  constructor(service: Service, route: string) {
    this.#service = service;
    this.#route = route;
  }

  decide(json: string): Promise<Decision> {
    if (this.#waiting.length === 0) queueMicrotask(() => this.#startCalls());
    return new Promise((resolve, reject) => this.#waiting.push({ json, resolve, reject }));
  }

  #startCalls(): void {
    while (this.#calls < CALLS_AT_ONCE && this.#waiting.length > 0) {
      let text = 0;
      const end = this.#waiting.findIndex(({ json }, index) => index === REQUESTS_IN_A_BATCH || ((text += json.length) > TEXT_IN_A_BATCH && index > 0));
      this.#calls += 1;
      void this.#send(this.#waiting.splice(0, end < 0 ? Infinity : end)).then(() => {
        this.#calls -= 1;
        this.#startCalls();
      });
    }
  }

  async #send(batch: Waiting[]): Promise<void> {
    try {
      const decisions = await this.#service.call("POST", this.#route, `[${batch.map(({ json }) => json).join()}]`);
      if (!Array.isArray(decisions) || decisions.length !== batch.length) throw new Error("the service's address leads to something else");
      for (const [index, { resolve, reject }] of batch.entries()) {
        if ("error" in decisions[index]) reject(new RangeError(decisions[index].error));
        else resolve(decisions[index]);
      }
    } catch (error) {
      if (error instanceof RangeError) return this.#isolate(batch, error);
      // Those behind it would each wait out a timeout of their own.
      const behind = error instanceof ServiceFailure && error.kind === "silence" ? this.#waiting.splice(0) : [];
      for (const { reject } of [...batch, ...behind]) reject(error);
    }
  }

  /** For the rare fault that has a whole batch refused. That is charged nothing, so its halves can be sent again, down to the requests at fault. */
  async #isolate(batch: Waiting[], refusal: RangeError): Promise<void> {
    if (batch.length === 1) return batch[0]?.reject(new RangeError(refusal.message.replace("the request at index 0: ", "")));
    const middle = batch.length >> 1;
    await this.#send(batch.slice(0, middle));
    await this.#send(batch.slice(middle));
  }
}
