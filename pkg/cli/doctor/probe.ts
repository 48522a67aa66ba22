// Single tries of the store's own actions, with none of the retries and read-backs that would hide a fault.
import { randomBytes } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { LeaseError, type ObjectHeaders } from "bucket-lease";
import { PROBE, type ProbeRequest, type ProbeResult, type Prober } from "../../base/internal.js";
import { type Connection, isR2 } from "../connection.js";
import { parseXml, type S3Document } from "../xml.js";
import { type Exchange, watching } from "./wire.js";

export interface Reply {
  /** The action was done. For a get, the object was there. */
  ok: boolean;
  /** A get found that the key is absent. */
  absent: boolean;
  /** A condition stopped the write. */
  refused: boolean;
  denied: boolean;
  /** What the library read from it. */
  result: ProbeResult;
  /** 0 if there was none. This and the rest are as the server sent them. */
  status: number;
  code: string;
  xml: S3Document;
}
export type Request = Omit<ProbeRequest, "action" | "key"> & Pick<Exchange, "unsigned" | "damaged">;
/** Where the library sent a request. */
export interface Address {
  url: string;
  region: string | undefined;
}

export const IF_ABSENT: Request = { ifAbsent: true };
/** Stands for a version that no object has. */
export const WRONG_VERSION = "";
/** R2 and Google take one write a second to a key. */
export const THROTTLE_MS = 1100;
const NOTHING: ProbeResult = { version: "", body: "", headers: {}, keys: [] };

export const nonce = () => randomBytes(8).toString("hex");

/** Only the status and the code: an error document repeats the signed request. */
export const statusOf = ({ status, code }: Reply): string =>
  status ? `${status} ${code}`.trim() : `no reply (${code})`;

/** From XML, where a copy can fail inside a 200, or from DynamoDB's JSON. */
function errorCode(text: string, xml: S3Document): string {
  if (xml.Error !== undefined) return `${xml.Error.Code ?? ""}`.match(/^\w{1,48}$/)?.[0] ?? "Error";
  return text.match(/"__type": ?"[\w.]*#(\w{1,48})"/)?.[1] ?? "";
}

export class Probe {
  readonly connection: Connection;
  readonly address: Address;
  /** No lease's name escapes to a segment that starts with a dot. */
  readonly scratch: string;
  /** The scratch keys that may exist, with the S3 versions that are known. */
  readonly written = new Map<string, Set<string>>();
  /** Some stores want `If-Match` without quotes. */
  unquotedEtags = false;

  constructor(connection: Connection, address: Address) {
    this.connection = connection;
    this.address = address;
    this.scratch = `${connection.prefix}pending/.doctor-${nonce()}/`;
  }

  get isS3(): boolean {
    return this.connection.scheme === "s3";
  }

  /** What messages call a version. */
  get versionName(): string {
    const { scheme } = this.connection;
    return scheme === "gs" ? "generation" : scheme === "dynamodb" ? "version" : "ETag";
  }

  get limitsWrites(): boolean {
    return this.connection.scheme === "gs" || isR2(this.address.url);
  }

  ifMatch(version: string): Request {
    return { ifVersion: version, alternate: this.unquotedEtags };
  }

  async tryOnce(
    action: ProbeRequest["action"],
    key: string,
    { unsigned, damaged, ...request }: Request = {},
  ): Promise<Reply> {
    const { store, timeout } = this.connection;
    const exchange: Exchange = { unsigned, damaged };
    let [result, error]: [ProbeResult, LeaseError?] = [NOTHING];
    try {
      result = await watching(exchange, () =>
        (store as unknown as Prober)[PROBE]({ action, key, ...request }, timeout),
      );
    } catch (thrown) {
      if (!(thrown instanceof LeaseError) || exchange.url === undefined) throw thrown;
      error = thrown;
    }
    const { status = 0, headers, text = "" } = exchange.response ?? {};
    const xml = parseXml(text);
    const absent = !error && action === "get" && !result.version;
    const reply = {
      ok: !error && !absent,
      absent,
      refused: error?.code === "CONFLICT",
      denied: error?.code === "DENIED",
      result,
      status,
      code: status ? errorCode(text, xml) : (exchange.failure ?? "timed out"),
      xml,
    };
    if (action !== "get" && action !== "list" && key.startsWith(this.scratch)) {
      this.#trackWrite(key, action !== "delete", reply, headers?.get("x-amz-version-id"));
    }
    return reply;
  }

  #trackWrite(key: string, creates: boolean, { ok, status }: Reply, version?: string | null): void {
    if (!ok && (!creates || (status >= 300 && status < 500))) return;
    const versions = this.written.get(key) ?? new Set();
    if (version && version !== "null") versions.add(version);
    this.written.set(key, versions);
  }

  /** Sends again only what the store said it had not applied, or what changes nothing. */
  async send(action: ProbeRequest["action"], key: string, request?: Request): Promise<Reply> {
    for (let tries = 1; ; tries++) {
      const reply = await this.tryOnce(action, key, request);
      if (tries >= 3) return reply;
      if (reply.status === 429 || /^(SlowDown|ServerBusy|Throttling|ProvisionedThroughput)/.test(reply.code))
        await sleep(THROTTLE_MS);
      else if (reply.status !== 0 || action === "put" || action === "copy") return reply;
    }
  }

  /** Each body is new, so that no version repeats. */
  put(key: string, request: Request = {}): Promise<Reply> {
    return this.send("put", key, { text: nonce(), ...request });
  }

  /** A scratch object for a check to work on. */
  async create(name: string, headers: ObjectHeaders = {}): Promise<{ key: string; version: string }> {
    const key = `${this.scratch}${name}`;
    const reply = await this.put(key, { headers });
    if (!reply.ok) throw new Error(`A scratch object could not be written: ${statusOf(reply)}.`);
    return { key, version: reply.result.version };
  }

  /** Empty if it cannot be read. */
  async versionAt(key: string): Promise<string> {
    return (await this.send("get", key)).result.version;
  }
}
