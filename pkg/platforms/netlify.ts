// bucket-lease/netlify
import { type Store as Blobs, getStore } from "@netlify/blobs";
import { customStore, LeaseError, type Store } from "bucket-lease";
import { optional, options } from "../base/arguments.js";
import { invalid } from "../base/errors.js";
import { ageOf, plain, UNCOMPRESSED } from "./blobs.js";

/** The SDK's errors that no retry would cure, by name. */
const ADVICE: Record<string, string> = {
  MissingBlobsEnvironmentError: "Netlify has not set up Blobs here. Outside its functions, give `siteID` and `token`.",
  BlobsConsistencyError:
    "Here Netlify offers only cached reads, as in a function in Lambda compatibility mode. Use the modern function signature.",
};

function failureOf(status: number): Error {
  const answered = `Netlify Blobs answered ${status}`;
  if (status !== 401 && status !== 403) return new Error(answered);
  return new LeaseError(
    "DENIED",
    `${answered}. Check \`siteID\` and \`token\`. A build may not write a site's stores.`,
  );
}

/**
 * A store of Netlify Blobs, through `@netlify/blobs`, always with strong consistency. All of a site's deploys share it,
 * previews included.
 *
 * It serves all but objects, commits, `update` with `keep`, and `sweep`. Under `netlify dev`, whose server lets racing writes
 * all win, it is UNSAFE_STORE.
 */
export function netlifyBlobs(settings?: {
  /** The store's name. Default "bucket-lease". */
  name?: string | undefined;
  /** With `token`, for use outside Netlify's functions. */
  siteID?: string | undefined;
  /** A personal access token. */
  token?: string | undefined;
}): Store {
  const given = options("netlifyBlobs", settings, "name siteID token");
  const [name = "bucket-lease", siteID, token] = (["name", "siteID", "token"] as const).map((field) => {
    const value = optional(field, given[field], "string")?.trim();
    if (value === undefined || /^\w[\w.=-]*$/.test(value)) return value;
    throw invalid(`\`${field}\` may have only ASCII letters, digits and . _ -. Remove any quotes around it.`);
  });
  if (!siteID !== !token) throw invalid("Give both `siteID` and `token`, or neither.");
  if (name.length > 64) throw invalid("`name` may have up to 64 characters. Shorten it.");
  if (!token && globalThis.process?.env.NETLIFY_DEV === "true") {
    const message =
      "The Blobs server of `netlify dev` lets racing writes all win. When NETLIFY_DEV is set, use sqlite().";
    throw new LeaseError("UNSAFE_STORE", message);
  }

  /**
   * One try. The SDK takes no signal, retries for 25 s, and in some versions reports a write that failed as done. So its
   * `fetch` ends the call at the first failure, and gives it a status that it does not retry.
   */
  function attempt<T>(signal: AbortSignal, call: (blobs: Blobs, last: () => Response) => Promise<T>): Promise<T> {
    return new Promise<T>((resolve, reject) => {
      let response: Response;
      const send: typeof fetch = async (url, init) => {
        try {
          const uncached = init?.method === "get" ? ({ cache: "no-store" } as const) : {};
          response = await fetch(url, { ...init, ...uncached, headers: { ...init?.headers, ...UNCOMPRESSED }, signal });
          if (response.ok || [404, 409, 412].includes(response.status)) return response;
          reject(failureOf(response.status));
          await response.body?.cancel();
        } catch (error) {
          reject(error);
        }
        return new Response(null, { status: 400 });
      };
      call(getStore({ name, siteID, token, consistency: "strong", fetch: send }), () => response).then(resolve, reject);
    }).catch((error) => {
      const advice = ADVICE[error?.name];
      throw advice ? new LeaseError("MISCONFIGURED", advice) : error;
    });
  }

  return customStore({
    get: (key, { signal }) =>
      attempt(signal, async (blobs, last) => {
        const found = await blobs.getWithMetadata(plain(key), { type: "arrayBuffer" });
        return found && { body: new Uint8Array(found.data), version: found.etag ?? "", ageMs: ageOf(last().headers) };
      }),
    put: (key, body, { ifVersion, signal }) =>
      attempt(signal, async (blobs, last) => {
        const condition = ifVersion === null ? { onlyIfNew: true } : { onlyIfMatch: ifVersion };
        const { etag = "", modified } = await blobs.set(plain(key), new Blob([body]), condition).catch((error) => {
          // The key has gone.
          if (ifVersion !== null && last()?.status === 404) return { etag: "", modified: false };
          throw error;
        });
        return modified ? etag : null;
      }),
    delete: (key, { signal }) => attempt(signal, (blobs) => blobs.delete(plain(key))),
    async *list(prefix, { signal }) {
      const { blobs } = await attempt(signal, (store) => store.list({ prefix: plain(prefix) }));
      // The local server also lists keys that the prefix starts with.
      yield* blobs.map(({ key }) => key).filter((key) => key.startsWith(prefix));
    },
  });
}
