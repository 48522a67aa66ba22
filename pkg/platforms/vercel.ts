// bucket-lease/vercel
import * as blob from "@vercel/blob";
import { customStore, LeaseError, type Store } from "bucket-lease";
import { optional, options } from "../base/arguments.js";
import { ageOf, plain, UNCOMPRESSED } from "./blobs.js";

const isPublic = () =>
  new LeaseError(
    "UNSAFE_STORE",
    "This Blob store is public, so anyone could read its records, and reads would come from a cache. Create a private one.",
  );

const says = (error: unknown, pattern: RegExp) => error instanceof blob.BlobError && pattern.test(error.message);

/** Any other exception is passed on, as one of unknown effect. */
function explain(error: unknown): never {
  if (error instanceof blob.BlobAccessError || says(error, /No blob credentials|Invalid token|OIDC|blob: 40[13]/)) {
    throw new LeaseError(
      "DENIED",
      "Vercel Blob has no token that it accepts. Connect a private store to the project, or set BLOB_READ_WRITE_TOKEN.",
    );
  }
  if (error instanceof blob.BlobStoreNotFoundError || error instanceof blob.BlobStoreSuspendedError) {
    throw new LeaseError("MISCONFIGURED", `${error.message} Check it in Vercel's dashboard.`);
  }
  throw says(error, /public store/i) ? isPublic() : error;
}

/** The SDK retries by itself, so even this may follow a copy that landed. The library reads back. */
function nullIfRefused(error: unknown): null {
  const isRefused = error instanceof blob.BlobPreconditionFailedError || error instanceof blob.BlobNotFoundError;
  return isRefused || says(error, /already exists/) ? null : explain(error);
}

/**
 * A private Vercel Blob store, through `@vercel/blob`. A public one is refused.
 *
 * It serves leases, elections, `once`, `every`, `refresh` and `update`. Vercel does not promise that a listing shows the
 * latest write, so what rests on that is refused, as under `staleListings`. So are `update` with `keep`, and `sweep`.
 */
export function vercelBlob(settings?: {
  /** A read-write token. By default the SDK finds the project's, as in BLOB_READ_WRITE_TOKEN. */
  token?: string | undefined;
}): Store {
  const token = optional("token", options("vercelBlob", settings, "token").token, "string")?.trim();
  // A header with a line break in it would be quoted in fetch's error.
  if (token !== undefined && !/^[\w-]+$/.test(token)) {
    throw new LeaseError("INVALID", "`token` must be a Blob store's read-write token, with no quotes around it.");
  }
  const access = "private";
  return customStore({
    staleListings: true,
    async get(key, { signal: abortSignal }) {
      const request = { access, token, abortSignal, useCache: false, headers: UNCOMPRESSED } as const;
      const found = await blob.get(plain(key), request).catch(explain);
      if (!found) return null;
      const body = new Uint8Array(await new Response(found.stream).arrayBuffer());
      return { body, version: found.blob.etag, ageMs: ageOf(found.headers) };
    },
    async put(key, body, { ifVersion, signal: abortSignal }) {
      const condition = { allowOverwrite: ifVersion !== null, ifMatch: ifVersion ?? undefined };
      const request = { access, token, abortSignal, addRandomSuffix: false, ...condition } as const;
      const written = await blob.put(plain(key), new Blob([body]), request).catch(nullIfRefused);
      // The first write is the store check's, which holds nothing.
      if (written && new URL(written.url).hostname.includes(".public.")) throw isPublic();
      return written ? written.etag : null;
    },
    async delete(key, { ifVersion: ifMatch, signal: abortSignal }) {
      await blob.del(plain(key), { token, abortSignal, ifMatch }).catch(nullIfRefused);
    },
    async *list(prefix, { signal: abortSignal }) {
      let page: blob.ListBlobResult | undefined;
      do {
        page = await blob.list({ prefix: plain(prefix), cursor: page?.cursor, token, abortSignal }).catch(explain);
        yield* page.blobs.map(({ pathname }) => pathname);
      } while (page.hasMore);
    },
  });
}
