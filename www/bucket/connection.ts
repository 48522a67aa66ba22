// The page's way to the bucket. A browser tells a script nothing of why a request failed, so this finds out.

const PROBE_MS = 5_000;
/** A leader's release may wait behind a slow write. After the ttl it is no longer needed. */
const GRACE_MS = 6_000;
/** Two of the library's timeouts, since a very slow store can outlast one. */
const SILENCE_MS = 20_000;

export class ConnectionError extends Error {
  /** "blocked" means that something answers there, and the browser will not let this page see how. */
  readonly reason: "unreachable" | "blocked";
  readonly origin: string;

  constructor(reason: ConnectionError["reason"], origin: string) {
    super(`${origin} is ${reason}.`);
    this.reason = reason;
    this.origin = origin;
  }
}

/** A request that needs no CORS rule succeeds if anything at all answers. */
function answers(origin: string): Promise<boolean> {
  const probe = fetch(origin, {
    mode: "no-cors",
    credentials: "omit",
    cache: "no-store",
    signal: AbortSignal.timeout(PROBE_MS),
  });
  return probe.then(
    () => true,
    () => false,
  );
}

export class Connection {
  /** Where the last request went. */
  origin = "";
  /** A method that has worked before is not being blocked: its failure is an outage. */
  readonly #worked = new Set<string>();
  /** For each method, the status of the last reply, or 0 if the request failed without one. */
  readonly #statuses = new Map<string, number>();
  readonly #onError: (error: ConnectionError) => void;
  #repliedAt = performance.now();
  #closed = false;

  constructor(onError: (error: ConnectionError) => void, stop: AbortSignal) {
    this.#onError = onError;
    stop.addEventListener("abort", () => setTimeout(() => (this.#closed = true), GRACE_MS));
  }

  readonly fetch: typeof fetch = async (url, init) => {
    // A refusal, so that the library stops retrying and lets go of the keys.
    if (this.#closed) return new Response(null, { status: 403 });
    const method = init?.method ?? "GET";
    this.origin = new URL(String(url)).origin;
    try {
      const response = await fetch(url, init);
      this.#worked.add(method);
      this.#repliedAt = performance.now();
      this.#statuses.set(method, response.status);
      return response;
    } catch (error) {
      if (init?.signal?.aborted) throw error;
      // One failure may be a dropped connection.
      const isRepeat = this.#statuses.has(method);
      this.#statuses.set(method, 0);
      if (isRepeat && !this.#worked.has(method)) await this.#diagnose();
      throw error;
    }
  };

  /** Whether the page has seen any reply, even an error. */
  get wasAnswered(): boolean {
    return this.#worked.size > 0;
  }

  /** As against slow. */
  get isDown(): boolean {
    return this.isFailing("GET") || performance.now() - this.#repliedAt > SILENCE_MS;
  }

  isFailing(method: string): boolean {
    const status = this.#statuses.get(method);
    return status !== undefined && (status === 0 || status === 429 || status >= 500);
  }

  async #diagnose(): Promise<void> {
    if (await answers(this.origin)) this.#onError(new ConnectionError("blocked", this.origin));
    else if (!this.wasAnswered) this.#onError(new ConnectionError("unreachable", this.origin));
  }
}
