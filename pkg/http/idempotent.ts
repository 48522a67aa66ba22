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
  /** Whose keys these are, such as the signed-in account's id. Up to 1,024 characters. Only a hash is stored. */
  scope: string;
  /** Answer 400 to a request with no key. By default it goes straight to the handler. */
  required?: boolean | undefined;
  /** After this long a key counts as new. Default: never. */
  keep?: Duration | undefined;
  /** Answer before the response is stored. If the process ends in between, a repeat finds a crashed run. */
  waitUntil?: ((work: Promise<unknown>) => void) | undefined;
}

type Handler = (request: Request) => Response | Promise<Response>;
type Client = Leases & LeasesInternals;

/** They change nothing, and a browser's preflight could not carry a key. */
const SAFE_METHODS = ["GET", "HEAD", "OPTIONS"];
/** Like a 5xx, these ask the client to try again. */
const TRY_AGAIN = [408, 425, 429];

/**
 * Runs `handler` once for each Idempotency-Key in a scope, and gives repeats its response. After a 408, 425, 429,
 * 5xx or a throw nothing is stored, and a repeat runs it again.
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
