import type { Duration, Leases, Run, RunOptions } from "bucket-lease";
import { oneOf, optional, options, required } from "../base/arguments.js";
import { hasCode, invalid } from "../base/errors.js";
import { ATTACHMENTS, type LeasesInternals } from "../base/internal.js";
import { LeaseError } from "../base/lease-error.js";
import { fingerprintsOf } from "./fingerprint.js";
import { checkScope, keyOf, recordName } from "./key.js";
import { Problem, problemFor } from "./problem.js";
import { replay, store } from "./response.js";

export interface IdempotentOptions extends Pick<RunOptions, "ttl" | "afterCrash"> {
  /** Whose keys these are, such as the signed-in account's id: 1 to 1,024 characters. Only a hash is stored. */
  scope: string;
  /** Answer 400 to a request with no key. By default it goes straight to the handler. */
  required?: boolean | undefined;
  /** After this long a key counts as new. By default it lasts for ever. */
  keep?: Duration | undefined;
  /**
   * Keeps a promise running after the response, as `(work) => ctx.waitUntil(work)` does. The answer then goes out
   * before it is stored, and a client that disconnects does not cancel the handler.
   *
   * The price is that a client which repeats its request at once may get 409. And if the Worker is stopped before the
   * write lands, the client has seen a success that is not on record, and a repeat finds a crashed run. Do not use it
   * on Lambda, which freezes a function that has answered.
   */
  waitUntil?: ((work: Promise<unknown>) => void) | undefined;
}

type Handler = (request: Request) => Response | Promise<Response>;
type Client = Leases & LeasesInternals;

/** They change nothing, and a browser's preflight could not carry a key. */
const SAFE_METHODS = ["GET", "HEAD", "OPTIONS"];
/** Like a 5xx, these ask the client to try again. */
const TRY_AGAIN = [408, 425, 429];

/**
 * Runs `handler` once for each Idempotency-Key in a scope, as the IETF's draft-ietf-httpapi-idempotency-key-header
 * describes. A repeat gets the first response, with `Idempotent-Replayed: true` and without `Set-Cookie`. After a 408,
 * 425, 429, 5xx or a throw nothing is stored, and a repeat runs the handler again. GET, HEAD and OPTIONS go straight to
 * the handler. The request's body must be unread.
 *
 * Two requests are the same if their method, path, query and body are. A multipart form is compared by its fields, and
 * up to 1 MiB of JSON by its value, with exact numbers. Any other body is compared by its bytes.
 *
 * Its own answers are `application/problem+json`, with one of these as `code`. Other errors, such as DENIED, are
 * thrown.
 *
 * - 400 `KEY_MISSING`: There is no key, and `required` is set.
 * - 400 `KEY_INVALID`: There are two keys, or the key is not 1 to 255 printable ASCII characters, quoted or bare.
 * - 400 `FORM_INVALID`: A multipart form cannot be parsed.
 * - 409 `IN_PROGRESS`: The first request is still being handled, or crashed less than `ttl` ago.
 * - 410 `RESPONSE_GONE`: The handler has run, but its response was not kept. See `reason` and `originalStatus`.
 * - 410 `ABANDONED`: The first request crashed, and `afterCrash` is "fail".
 * - 413 `REQUEST_TOO_LARGE`: The request's body is over 16 MiB.
 * - 422 `KEY_REUSED`: The key was used for another request.
 * - 503 `UNAVAILABLE`: The store did not answer, and the handler was not called.
 *
 * The first caller always gets the handler's own response, even if the store goes down and a repeat then finds a
 * crashed run. A body of up to 128 KiB is kept in the record, and one of up to 16 MiB in an object beside it, except on
 * DynamoDB. Nothing is kept of a larger body, headers over 32 KiB, or a stream that fails or lasts over 60 s. Nor, in
 * Workers, is a body with `Content-Encoding: br` that is not text, since nothing shows whether it is compressed yet.
 *
 * A key's `once` record is named `bucket-lease.http.` and then the SHA-256, in hex, of `JSON.stringify([scope, key])`.
 * Pass that name to `forget` to let it run again, or to `erase`, after which repeats get 410. Keep your own keys out of
 * that prefix.
 */
export async function idempotent(
  leases: Leases,
  request: Request,
  options: IdempotentOptions,
  handler: Handler,
): Promise<Response> {
  checkArguments(leases, request, options, handler);
  const hasKey = request.headers.has("idempotency-key");
  if (SAFE_METHODS.includes(request.method) || !(hasKey || options.required)) return handler(request);

  let answer: (response: Response) => void;
  const early = new Promise<Response>((resolve) => {
    answer = resolve;
  });
  const work = () => respond(leases as Client, request, options, handler, answer);
  return options.waitUntil ? Promise.race([early, keptAlive(options.waitUntil, work)]) : work();
}

function checkArguments(leases: Leases, request: Request, given: IdempotentOptions, handler: Handler): void {
  if (!(leases as Client | undefined)?.[ATTACHMENTS]) throw invalid("`idempotent` takes a `Leases` first.");
  if (typeof request?.clone !== "function") {
    throw invalid("`request` must be a Request of the Fetch API. In Hono, that is `c.req.raw`.");
  }
  const known = options("idempotent", given, "scope required keep waitUntil ttl afterCrash");
  checkScope(known.scope);
  optional("required", known.required, "boolean");
  optional("waitUntil", known.waitUntil, "function");
  oneOf("afterCrash", known.afterCrash, ["rerun", "fail"]);
  required("handler", handler, "function");
}

/** Starts `work` only once `waitUntil` has accepted it, so that a `waitUntil` which throws leaves nothing running. */
function keptAlive<T>(waitUntil: (work: Promise<unknown>) => void, work: () => Promise<T>): Promise<T> {
  let accepted = false;
  const running = Promise.resolve().then(() => (accepted ? work() : undefined));
  try {
    waitUntil(running.catch(() => {}));
  } catch (cause) {
    const message =
      "`waitUntil` threw. Pass a method with its object, as in `(work) => ctx.waitUntil(work)`, or leave it out where the runtime has none.";
    throw new LeaseError("INVALID", message, { cause });
  }
  accepted = true;
  return running as Promise<T>;
}

/** `onResponse` gets a response of the handler's before it is stored. */
async function respond(
  leases: Client,
  request: Request,
  { scope, keep, ttl, afterCrash }: IdempotentOptions,
  handler: Handler,
  onResponse: (response: Response) => void,
): Promise<Response> {
  let started = false;
  let response: Response | undefined;
  let thrown: { error: unknown } | undefined;
  try {
    const name = await recordName(scope, keyOf(request));
    const [preferred, ofBytes] = await fingerprintsOf(request);
    const job = async ({ token }: Run) => {
      started = true;
      try {
        response = checked(await handler(request));
      } catch (error) {
        // A job's error is stored, and the handler's may quote the request.
        thrown = { error };
        throw new Error("The handler threw.");
      }
      // A job that throws frees its key. The status of `Response.error()` is 0.
      const { status } = response;
      if (status >= 500 || status < 200 || TRY_AGAIN.includes(status))
        throw new Error("This response is not to be stored.");
      const storing = store(response, leases[ATTACHMENTS], name, token);
      onResponse(response);
      return storing;
    };
    const once = (fingerprint: string) => leases.once(name, { fingerprint, keep, ttl, afterCrash }, job);
    const { result } = await once(preferred).catch((error) => {
      if (started || !ofBytes || !hasCode(error, "MISMATCH")) throw error;
      return once(ofBytes);
    });
    return response ?? (await replay(result, leases[ATTACHMENTS], name));
  } catch (error) {
    // The work is done, recorded or not, and an error would invite the client to have it done again.
    if (response) return response;
    if (thrown) throw thrown.error;
    const problem = started ? undefined : error instanceof Problem ? error : problemFor(error);
    if (!problem) throw error;
    return problem.toResponse();
  }
}

function checked(response: Response): Response {
  if (typeof response?.clone === "function") return response;
  throw invalid("`handler` must return a Response. In Hono's middleware, `await next()` and return `c.res`.");
}
