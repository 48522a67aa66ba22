// The page's way to the bucket. A browser tells a script nothing of why a request failed, so this finds out.

const PROBE_MS = 5_000;
/** A leader's release may wait behind a slow write. After the ttl it is no longer needed. */
const GRACE_MS = 6_000;

export class ConnectionError extends Error {
  /** "blocked" means that something answers there, and the browser will not let this page see it. */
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
  readonly #failed = new Set<string>();
  readonly #onError: (error: ConnectionError) => void;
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
      return response;
    } catch (error) {
      if (!init?.signal?.aborted && !this.#worked.has(method)) await this.#diagnose(method);
      throw error;
    }
  };

  async #diagnose(method: string): Promise<void> {
    // One failure may be a dropped connection.
    if (!this.#failed.has(method)) return void this.#failed.add(method);
    if (await answers(this.origin)) this.#onError(new ConnectionError("blocked", this.origin));
    else if (this.#worked.size === 0) this.#onError(new ConnectionError("unreachable", this.origin));
  }
}
