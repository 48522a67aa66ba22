// A stand-in for Google Cloud Storage's XML API, written from its reference, in this process and on loopback.
// It is not Google's code, so it shows only that the client agrees with that reference as it is read here.
//
//   const google = await startGoogle();
//   gcs(google.options);                      // { bucket, endpoint, credentials }
//   google.tokens.add("a-token");             // a bearer token that it will take
//   google.objects;                           // key to { body, headers, generation, modified }
//
// Like the real one it ignores If-Match on a write, takes one write a second to a key, unzips for a reader that does not
// accept gzip, and gives an object with no Cache-Control one of its own. Keys under public/ are taken to be publicly
// readable, and are served from a cache that goes by the URL alone.
import { createHash, randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import { gunzipSync } from "node:zlib";
import { signatureProblem } from "./signature.mjs";

const BUCKET = "leases";
const WRITE_INTERVAL_MS = 1000;
const STORED =
  /^(cache-control|content-(type|encoding|disposition|language)|x-goog-(meta-.+|storage-class|custom-time))$/;

const xml = (status, text, headers) => ({
  status,
  headers: { "content-type": "application/xml; charset=UTF-8", ...headers },
  body: `<?xml version='1.0' encoding='UTF-8'?>${text}`,
});
const refusal = (status, code) => xml(status, `<Error><Code>${code}</Code><Message>Refused.</Message></Error>`);
const identity = ({ body, generation }) => ({
  etag: `"${createHash("md5").update(body).digest("hex")}"`,
  "x-goog-generation": generation,
});

export async function startGoogle({ pageSize = 1000 } = {}) {
  const credentials = {
    accessKeyId: `GOOG1E${randomBytes(8).toString("hex")}`,
    secretAccessKey: randomBytes(30).toString("base64"),
  };
  const [objects, tokens, cache] = [new Map(), new Set(), new Map()];
  let lastGeneration = Date.now() * 1000;

  function authenticate(request, body) {
    const { authorization = "" } = request.headers;
    if (!authorization) return [403, "AccessDenied"];
    if (Object.keys(request.headers).some((name) => name.startsWith("x-amz-"))) return [400, "ExcessHeaderValues"];
    if (!authorization.startsWith("Bearer ")) return signatureProblem(request, body, credentials);
    return tokens.has(authorization.slice(7)) ? undefined : [401, "AuthenticationRequired"];
  }

  function list(query) {
    if (query.get("list-type") !== "2" || query.get("encoding-type") !== "url") return refusal(400, "InvalidArgument");
    const after = Buffer.from(query.get("continuation-token") ?? "", "base64").toString();
    const keys = [...objects.keys()].filter((key) => key.startsWith(query.get("prefix")) && key > after).sort();
    const page = keys.slice(0, pageSize);
    const entry = (key) =>
      `<Contents><Key>${encodeURIComponent(key)}</Key><Generation>${objects.get(key).generation}</Generation><LastModified>${new Date(objects.get(key).modified).toJSON()}</LastModified><Size>${objects.get(key).body.length}</Size></Contents>`;
    const more = keys.length > page.length;
    const next = more
      ? `<NextContinuationToken>${Buffer.from(page.at(-1)).toString("base64")}</NextContinuationToken>`
      : "";
    const head = `<Name>${BUCKET}</Name>${next}<EncodingType>url</EncodingType><IsTruncated>${more}</IsTruncated>`;
    return xml(
      200,
      `<ListBucketResult xmlns='http://doc.s3.amazonaws.com/2006-03-01'>${head}${page.map(entry).join("")}</ListBucketResult>`,
    );
  }

  function get(object, asked) {
    const { "content-encoding": encoding = "identity", ...plain } = object.headers;
    const about = {
      ...identity(object),
      "last-modified": new Date(object.modified).toUTCString(),
      "x-goog-stored-content-encoding": encoding,
    };
    if (encoding === "gzip" && !asked["accept-encoding"]?.includes("gzip")) {
      return { status: 200, headers: { ...plain, ...about, etag: `W/${about.etag}` }, body: gunzipSync(object.body) };
    }
    const headers = { ...object.headers, ...about };
    if (asked.range !== "bytes=0-0") return { status: 200, headers, body: object.body };
    return object.body.length
      ? { status: 206, headers, body: object.body.subarray(0, 1) }
      : refusal(416, "InvalidRange");
  }

  function write(method, key, asked, body) {
    const current = objects.get(key);
    const from = asked["x-goog-copy-source"];
    const source = from && objects.get(decodeURIComponent(from).replace(new RegExp(`^/?${BUCKET}/`), ""));
    if ((from && !source) || (method === "DELETE" && !current)) return refusal(404, "NoSuchKey");
    const wanted = asked["x-goog-if-generation-match"];
    if (wanted !== undefined && !/^\d+$/.test(wanted)) return refusal(400, "InvalidArgument");
    if (wanted !== undefined && wanted !== (current?.generation ?? "0")) return refusal(412, "PreconditionFailed");
    if (method === "DELETE") {
      objects.delete(key);
      return { status: 204 };
    }
    if (asked["content-length"] === undefined) return refusal(411, "MissingContentLength");
    if (current && Date.now() - current.modified < WRITE_INTERVAL_MS) return refusal(429, "SlowDown");
    const headers = Object.fromEntries(Object.entries(asked).filter(([name]) => STORED.test(name)));
    const object = { body, headers, ...source, generation: String(++lastGeneration), modified: Date.now() };
    objects.set(key, object);
    if (!source) return { status: 200, headers: identity(object) };
    return xml(200, `<CopyObjectResult><ETag>${identity(object).etag}</ETag></CopyObjectResult>`, identity(object));
  }

  function answer(request, body) {
    const problem = authenticate(request, body);
    if (problem) return refusal(...problem);
    const [path, query] = request.url.split("?");
    const [, bucket, ...segments] = path.split("/").map(decodeURIComponent);
    const key = segments.join("/");
    if (bucket !== BUCKET) return refusal(404, "NoSuchBucket");
    if (request.method !== "GET") return write(request.method, key, request.headers, body);
    if (!key) return list(new URLSearchParams(query));
    const object = cache.get(request.url) ?? objects.get(key);
    if (!object) return refusal(404, "NoSuchKey");
    const isPublic = key.startsWith("public/");
    const headers = { "cache-control": isPublic ? "public, max-age=3600" : "private, max-age=0", ...object.headers };
    if (isPublic && !/private|no-store|no-cache/.test(headers["cache-control"])) cache.set(request.url, object);
    return get({ ...object, headers }, request.headers);
  }

  const server = createServer({ keepAliveTimeout: 0 }, async (request, response) => {
    const sent = await buffer(request).catch(() => null);
    if (!sent) return;
    const { status, headers, body = "" } = answer(request, sent);
    // Node's own Date header is cached, and can lag under load.
    response
      .writeHead(status, { ...headers, date: new Date().toUTCString(), "content-length": Buffer.byteLength(body) })
      .end(body);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  function stop() {
    server.close();
    server.closeAllConnections();
  }
  return {
    options: { bucket: BUCKET, endpoint: `http://127.0.0.1:${server.address().port}`, credentials },
    objects,
    tokens,
    stop,
  };
}
