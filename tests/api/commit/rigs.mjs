// One interface over an S3 server and the R2 binding:
//
//   await rig.call("commit", input)   // see calls.mjs
//   await rig.stored(key)             // { bytes, headers, metadata } exactly as stored, or null
//   await rig.text(key); await rig.keys(prefix); await rig.staged(leaseName)
import { once } from "node:events";
import { get } from "node:http";
import { buffer } from "node:stream/consumers";
import { AwsV4Signer } from "aws4fetch";
import { s3 } from "bucket-lease";
import { startWorker } from "../../support/workerd.mjs";
import { calls } from "./calls.mjs";

const HEADERS = {
  contentType: "content-type",
  cacheControl: "cache-control",
  contentEncoding: "content-encoding",
  contentDisposition: "content-disposition",
  contentLanguage: "content-language",
  expires: "expires",
};

/** By node:http, since fetch would decode the body. */
export async function storedIn({ options: { endpoint, bucket, region, credentials } }, key) {
  const url = `${endpoint}/${bucket}/${key.split("/").map(encodeURIComponent).join("/")}`;
  const signed = await new AwsV4Signer({ ...credentials, url, region, service: "s3" }).sign();
  const headers = { ...Object.fromEntries(signed.headers), "accept-encoding": "gzip" };
  const [response] = await once(get(signed.url, { headers, agent: false }), "response");
  const bytes = await buffer(response);
  if (response.statusCode === 404) return null;
  if (response.statusCode !== 200) throw new Error(`GET ${key}: ${response.statusCode} ${bytes}`);
  const entries = (pairs) => Object.fromEntries(pairs.filter(([name, value]) => name && value !== undefined));
  return {
    bytes: [...bytes],
    headers: entries(Object.entries(HEADERS).map(([name, header]) => [name, response.headers[header]])),
    metadata: entries(Object.entries(response.headers).map(([name, value]) => [name.split("x-amz-meta-")[1], value])),
  };
}

function describeRequest(url, { method, headers }) {
  const { pathname, searchParams } = new URL(url);
  if (searchParams.has("list-type")) return { op: "list", key: searchParams.get("prefix") };
  const source = headers["x-amz-copy-source"];
  const op = source?.endsWith("/probe/nothing") ? "probe" : source ? "copy" : method.toLowerCase();
  return { op, key: decodeURIComponent(pathname).split("/").slice(2).join("/") };
}

const complete = (rig) => ({
  ...rig,
  staged: (name) => rig.keys(`bucket-lease/pending/${name}/`),
  text: async (key) => {
    const object = await rig.stored(key);
    return object && Buffer.from(object.bytes).toString();
  },
});

/** `headers` are added to each of the library's requests. */
export async function s3Rig(startServer, headers) {
  const server = await startServer();
  const bucket = await server.newBucket();
  const refusal = () => new Response("<Error><Code>AccessDenied</Code></Error>", { status: 403 });
  const send = (url, init) => fetch(url, { ...init, headers: { ...init.headers, ...headers } });
  const open = (meter) =>
    s3({
      ...bucket.options,
      fetch: async (url, init) => (meter(describeRequest(url, init)) ? send(url, init) : refusal()),
    });
  return complete({
    bucket,
    shortestTtl: "1s",
    call: (call, input) => calls[call](open, input),
    stored: (key) => storedIn(bucket, key),
    keys: bucket.keys,
    stop: server.stop,
  });
}

export async function r2Rig() {
  const worker = await startWorker(new URL("worker.mjs", import.meta.url));
  return complete({
    shortestTtl: "3s",
    call: (call, input) => worker.json(`/${call}`, input),
    stored: (key) => worker.json("/stored", { key }),
    keys: (prefix) => worker.json("/keys", { prefix }),
    stop: worker.stop,
  });
}

export const numbered = (prefix, count) =>
  Array.from({ length: count }, (_, index) => ({ key: `${prefix}/${index}`, body: `${index}` }));
