// Raw requests to the bucket, which the library does not offer.

import { createHash, randomBytes } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { extendedEncodeURIComponent as encoded } from "@smithy/core/protocols";
import { AwsV4Signer } from "aws4fetch";
import type { Connection } from "../connection.js";
import { messageOf } from "../exit.js";
import { parseXml, type S3Document } from "../xml.js";

export interface Reply {
  /** 0 if there was none. */
  status: number;
  ok: boolean;
  /** A condition stopped the write. */
  refused: boolean;
  code: string;
  headers: Headers;
  text: string;
  xml: S3Document;
  etag: string;
}
export interface ProbeRequest {
  headers?: Record<string, string>;
  body?: string;
  query?: string;
  unsigned?: true;
}
/** How the library addressed and signed a request. */
export interface Address {
  url: string;
  region: string;
  service: string;
  skewMs: number;
}

export const WRONG_ETAG = "0".repeat(32);
const MAX_REPLY_BYTES = 4 << 20;
/** R2 takes one write a second to a key. */
export const THROTTLE_MS = 1100;

export const nonce = () => randomBytes(8).toString("hex");
export const sha256 = (text: string, form: "hex" | "base64" = "hex") => createHash("sha256").update(text).digest(form);
export const encodedKey = (key: string) => key.split("/").map(encoded).join("/");

/** Only the status and the code: an error document repeats the signed request. */
export const statusOf = ({ status, code }: Reply): string =>
  status ? `${status} ${code}`.trim() : `no reply (${code})`;

/** Why `fetch` threw. */
export function networkCause(error: Error): string {
  const code = `${(error.cause as NodeJS.ErrnoException | undefined)?.code ?? messageOf(error)}`;
  if (/WRONG_VERSION_NUMBER|PACKET_LENGTH/.test(code)) return "the port does not speak TLS, so use http://";
  return /CERT|UNABLE_TO_VERIFY/.test(code) ? `${code}: check the certificate, or set NODE_EXTRA_CA_CERTS` : code;
}

async function readReply(response: Response): Promise<Reply> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of response.body ?? []) {
    chunks.push(chunk);
    size += chunk.length;
    if (size > MAX_REPLY_BYTES) break;
  }
  const { status, headers } = response;
  const text = Buffer.concat(chunks).toString();
  const xml = parseXml(text);
  // A copy can fail inside a 200.
  const code = xml.Error === undefined ? "" : (`${xml.Error.Code ?? ""}`.match(/^\w{1,48}$/)?.[0] ?? "Error");
  const refused = status === 412 || code === "PreconditionFailed" || code === "NoSuchKey";
  const etag = (headers.get("etag") ?? xml.CopyObjectResult?.ETag ?? "").replace(/^W\/|"/g, "");
  return { status, ok: response.ok && !code, refused, code, headers, text, xml, etag };
}

export class Probe {
  readonly connection: Connection;
  readonly address: Address;
  /** No lease's name escapes to a segment that starts with a dot. */
  readonly scratch: string;
  /** The scratch keys that may exist, with the versions that are known. */
  readonly written = new Map<string, Set<string>>();
  /** Some stores want `If-Match` without quotes. */
  unquotedEtags = false;
  #needsChecksum = false;

  constructor(connection: Connection, address: Address) {
    this.connection = connection;
    this.address = address;
    this.scratch = `${connection.prefix}pending/.doctor-${nonce()}/`;
  }

  ifMatchHeader(etag: string): Record<string, string> {
    return { "if-match": this.unquotedEtags ? etag : `"${etag}"` };
  }

  /** Signs now and sends once, later, so that racers can leave together. */
  async prepare(method: string, key: string, { body, query, unsigned, ...request }: ProbeRequest = {}) {
    const { region, service, skewMs } = this.address;
    const url = `${this.address.url}/${encodedKey(key)}${query ? `?${query}` : ""}`;
    let headers = new Headers({ ...(method === "PUT" && this.connection.writeHeaders), ...request.headers });
    if (body !== undefined && this.#needsChecksum) {
      headers.set("x-amz-sdk-checksum-algorithm", "SHA256");
      headers.set("x-amz-checksum-sha256", sha256(body, "base64"));
    }
    if (!unsigned) {
      if (!headers.has("x-amz-content-sha256")) headers.set("x-amz-content-sha256", sha256(body ?? ""));
      const datetime = new Date(Date.now() + skewMs).toISOString().replace(/[:-]|\.\d+/g, "");
      const { accessKeyId, secretAccessKey, sessionToken } = await this.connection.credentials();
      const keys = { accessKeyId, secretAccessKey, sessionToken };
      ({ headers } = await new AwsV4Signer({ ...keys, method, url, headers, region, service, datetime }).sign());
    }
    // MinIO resets a kept-alive connection after some refusals.
    headers.set("connection", "close");
    headers.set("accept-encoding", "identity");

    return async (): Promise<Reply> => {
      const signal = AbortSignal.timeout(this.connection.timeout);
      const bytes = body === undefined ? null : Buffer.from(body);
      const reply = await fetch(url, { method, headers, body: bytes, redirect: "manual", signal })
        .then(readReply)
        .catch((error: Error): Reply => {
          const code = networkCause(error);
          return { status: 0, ok: false, refused: false, code, headers: new Headers(), text: "", xml: {}, etag: "" };
        });
      if (method !== "GET" && key.startsWith(this.scratch)) this.#trackWrite(key, method, reply);
      return reply;
    };
  }

  #trackWrite(key: string, method: string, { ok, status, headers }: Reply): void {
    if (!ok && (method !== "PUT" || (status >= 300 && status < 500))) return;
    const versions = this.written.get(key) ?? new Set();
    const version = headers.get("x-amz-version-id");
    if (version && version !== "null") versions.add(version);
    this.written.set(key, versions);
  }

  /** Sends again only what the store said it had not applied, or what changes nothing. */
  async send(method: string, key: string, request?: ProbeRequest): Promise<Reply> {
    for (let tries = 1; ; tries++) {
      const reply = await (await this.prepare(method, key, request))();
      if (reply.status === 400 && !this.#needsChecksum && /Content-?MD5/.test(reply.text)) this.#needsChecksum = true;
      else if (tries >= 3) return reply;
      else if (reply.status === 429 || reply.code === "SlowDown") await sleep(THROTTLE_MS);
      else if (reply.status !== 0 || method === "PUT") return reply;
    }
  }

  /** Each body is new, so that no ETag repeats. */
  put(key: string, headers: Record<string, string> = {}): Promise<Reply> {
    return this.send("PUT", key, { body: nonce(), headers });
  }

  /** A scratch object for a check to work on. */
  async create(name: string, headers?: Record<string, string>): Promise<{ key: string; etag: string }> {
    const key = `${this.scratch}${name}`;
    const reply = await this.put(key, headers);
    if (!reply.ok) throw new Error(`A scratch object could not be written: ${statusOf(reply)}.`);
    return { key, etag: reply.etag };
  }

  async list(prefix: string, maxKeys = 1000): Promise<{ reply: Reply; keys: string[] }> {
    const query = `encoding-type=url&list-type=2&max-keys=${maxKeys}&prefix=${encoded(prefix)}`;
    const reply = await this.send("GET", "", { query });
    const { EncodingType, Contents = [] } = reply.xml.ListBucketResult ?? {};
    const decode = (key: string) => (EncodingType === "url" ? decodeURIComponent(key.replaceAll("+", " ")) : key);
    return { reply, keys: Contents.map(({ Key = "" }) => decode(Key)) };
  }
}
