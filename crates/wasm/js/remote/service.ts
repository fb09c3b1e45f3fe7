// One call to `tokenweir serve`, and what its answer means.

/** A timeout is waited out in this many parts. A stall of this process uses up one, however long it lasts. */
const TIMEOUT_PARTS = 5;

/** The service was not reached, did not answer in time, or could not serve. */
export class ServiceFailure extends Error {
  constructor(
    message: string,
    readonly kind: "silence" | "error" | "overload",
    options?: ErrorOptions,
  ) {
    super(message, options);
  }
}

export class Service {
  readonly #base: URL;
  readonly #headers = new Headers({ "content-type": "application/json" });
  readonly #timeoutMs: number;

  constructor(url: URL, token: string | undefined, timeoutMs: number) {
    this.#base = new URL(url.pathname.replace(/\/*$/, "/"), url.origin);
    if (token !== undefined) this.#headers.set("x-tokenweir-token", token);
    this.#timeoutMs = timeoutMs;
  }

  /**
   * Returns the JSON of the answer, if it has any.
   *
   * @throws {RangeError} If the service refuses what was sent.
   * @throws {ServiceFailure} If it is down or overloaded.
   * @throws {Error} If the address or the token is wrong, which no choice on failure should hide.
   */
  async call(method: string, route: string, body?: string): Promise<unknown> {
    const [response, text] = await this.#exchange(method, route, body);
    const { status, headers } = response;
    const isProblem = headers.get("content-type") === "application/problem+json";
    const json = response.ok || isProblem ? parsed(text) : undefined;
    if (response.ok && (status === 204 || json !== undefined)) return json;

    const detail = isProblem ? String((json as { detail?: unknown } | undefined)?.detail) : "it is not tokenweir's answer";
    if (isProblem && (status === 400 || status === 413 || (status === 404 && !detail.startsWith("there is no route")))) {
      throw new RangeError(detail);
    }
    const message = `${this.#base.href} answers ${status}: ${detail}`;
    if (status < 500 && status !== 408 && status !== 429) throw new Error(message);
    throw new ServiceFailure(message, isProblem && headers.has("retry-after") ? "overload" : "error");
  }

  async #exchange(method: string, route: string, body: string | undefined): Promise<[Response, string]> {
    const abort = new AbortController();
    let timer: ReturnType<typeof setTimeout> | undefined;
    const wait = (parts: number) => {
      timer = setTimeout(() => (parts > 1 ? wait(parts - 1) : abort.abort()), this.#timeoutMs / TIMEOUT_PARTS);
    };
    wait(TIMEOUT_PARTS);
    try {
      const request = { method, body, headers: this.#headers, signal: abort.signal, redirect: "manual" } as const;
      const response = await fetch(new URL(route, this.#base), request);
      return [response, await response.text()];
    } catch (cause) {
      if (abort.signal.aborted) throw new ServiceFailure(`${this.#base.href} has not answered in ${this.#timeoutMs} ms`, "silence");
      throw new ServiceFailure(`${this.#base.href} cannot be reached`, "error", { cause });
    } finally {
      clearTimeout(timer);
    }
  }
}

function parsed(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
