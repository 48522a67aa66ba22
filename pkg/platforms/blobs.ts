// What Vercel's and Netlify's stores share.
import { invalid } from "../base/errors.js";

/** A compressed reply has a weak ETag, which no write would match. */
export const UNCOMPRESSED = { "accept-encoding": "identity" };

/** Both SDKs put a key into a URL as it is. A name is escaped already, so only the prefix can fail this. */
export function plain(key: string): string {
  if (/^[\w.~@/-]*$/.test(key)) return key;
  throw invalid("On this store the prefix may have only ASCII letters, digits and . _ - /. Choose another.");
}

/** By the platform's clock, if the reply tells. */
export function ageOf(headers: { get(name: string): string | null }): number | undefined {
  const ageMs = Date.parse(headers.get("date") ?? "") - Date.parse(headers.get("last-modified") ?? "");
  return Number.isNaN(ageMs) ? undefined : ageMs;
}
