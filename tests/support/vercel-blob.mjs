// A stand-in for Vercel Blob, from what its SDK sends and expects. Vercel has no local server.
import { createHash } from "node:crypto";
import { buffer } from "node:stream/consumers";

export const TOKEN = "vercel_blob_rw_store_secret";
const PAGE_SIZE = 7;

/** `answer` handles one request. `access` is the store's, and `blobs` what it holds. */
export function vercelStandIn(access = "private") {
  const [blobs, cache] = [new Map(), new Map()];
  const refusal = (status, code, message) => [status, { error: { code, message } }];

  function download({ headers }, url, response) {
    const key = url.pathname.slice(1);
    const blob = url.searchParams.get("cache") === "0" ? blobs.get(key) : (cache.get(key) ?? blobs.get(key));
    cache.set(key, blob);
    if (!blob || !headers.host.includes(`.${access}.`)) return response.writeHead(404).end();
    const etag = headers["accept-encoding"] === "identity" ? blob.etag : `W/${blob.etag}`;
    response.writeHead(200, { etag, "last-modified": new Date(blob.written).toUTCString() }).end(blob.body);
  }

  function put(headers, pathname, body) {
    const current = blobs.get(pathname);
    if (headers["x-if-match"] && !current) return refusal(404, "not_found");
    if (headers["x-if-match"] && headers["x-if-match"] !== current.etag) return refusal(412, "precondition_failed");
    if (current && headers["x-allow-overwrite"] !== "1")
      return refusal(400, "bad_request", "This blob already exists.");
    const etag = `"${createHash("md5").update(body).digest("hex")}"`;
    blobs.set(pathname, { body, etag, written: Date.now() });
    return [200, { pathname, etag, url: `https://store.${access}.blob.vercel-storage.com/${pathname}` }];
  }

  function remove(headers, [key]) {
    const etag = blobs.get(key)?.etag;
    if (etag && (headers["x-if-match"] ?? etag) !== etag) return refusal(412, "precondition_failed");
    blobs.delete(key);
    return [200, {}];
  }

  function list({ prefix, cursor = "" }) {
    const keys = [...blobs.keys()].filter((key) => key.startsWith(prefix) && key > cursor).sort();
    const page = keys.slice(0, PAGE_SIZE);
    return [
      200,
      { blobs: page.map((pathname) => ({ pathname })), hasMore: keys.length > PAGE_SIZE, cursor: page.at(-1) },
    ];
  }

  function api({ method, headers }, url, body) {
    if (method === "PUT") return put(headers, url.searchParams.get("pathname"), body);
    return method === "POST" ? remove(headers, JSON.parse(body).urls) : list(Object.fromEntries(url.searchParams));
  }

  async function answer(response, request) {
    const [url, body] = [new URL(request.url, "http://stand-in"), await buffer(request).catch(() => null)];
    if (!body) return;
    const isAllowed = request.headers.authorization === `Bearer ${TOKEN}`;
    if (isAllowed && !url.pathname.startsWith("/api/")) return download(request, url, response);
    const [status, reply] = isAllowed ? api(request, url, body) : refusal(403, "forbidden");
    response.writeHead(status).end(JSON.stringify(reply));
  }

  return { blobs, answer };
}
