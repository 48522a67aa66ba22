import type { Found, Headers } from "#core";
import { limits, oneOf, options } from "../base/arguments.js";
import { invalid } from "../base/errors.js";
import type { Limits, ObjectHeaders, Store } from "../base/types.js";
import { asStore, type Bytes } from "../driver/backend.js";
import { type HostStore, performedBy } from "./host-store.js";
import { readUpTo, SHORT_BODY_BYTES } from "./stream.js";

interface R2Object {
  key: string;
  size: number;
  etag: string;
  uploaded: Date;
  httpMetadata?: ObjectHeaders & { contentLanguage?: string; cacheExpiry?: Date };
  storageClass?: string;
  ssecKeyMd5?: string;
  customMetadata?: Record<string, string>;
}

interface R2ObjectBody extends R2Object {
  body: ReadableStream;
  arrayBuffer(): Promise<ArrayBuffer>;
}

interface Binding {
  head(key: string): Promise<R2Object | null>;
  get(key: string, options?: object): Promise<R2Object | R2ObjectBody | null>;
  put(key: string, body: Bytes, options: object): Promise<R2Object | null>;
  list(options: object): Promise<{ objects: R2Object[]; truncated: boolean; cursor?: string }>;
  delete(key: string): Promise<void>;
}

const METHODS = ["head", "get", "put", "list", "delete"] as const;

/** The least that R2's clock is ahead of this one, once a write has shown it. By binding, since stores come and go. */
const offsets = new WeakMap<Binding, number>();

/** A bucket bound to a Worker, which needs no keys. */
export function r2(
  // biome-ignore lint/complexity/noBannedTypes: fits R2Bucket without depending on Cloudflare's types
  binding: Record<(typeof METHODS)[number], Function>,
  settings?: {
    /** "watch" takes a lease over only after seeing it unchanged for a whole ttl. "clock", the default, also goes by its age. */
    expiry?: "clock" | "watch" | undefined;
    /** Caps on what is in flight through this store. */
    limits?: Limits | undefined;
  },
): Store {
  if (METHODS.some((method) => typeof binding?.[method] !== "function")) {
    throw invalid("r2() needs an R2 binding, such as env.BUCKET. Check `r2_buckets` in the Wrangler config.");
  }
  const given = options("r2", settings, "expiry limits");
  const watchOnly = oneOf("expiry", given.expiry, ["clock", "watch"]) === "watch";
  const perform = performedBy(storeOn(binding as Binding));
  return asStore({ settings: { r2: { watchOnly } }, limits: limits(given.limits), perform }, {});
}

const storeOn = (bucket: Binding): HostStore => ({
  async get({ key, wantsBody, knownVersion, limit, keep }, { onReceived }) {
    const unlessKnown = knownVersion ? { onlyIf: { etagDoesNotMatch: knownVersion } } : undefined;
    const object: R2Object | R2ObjectBody | null = await (wantsBody ? bucket.get(key, unlessKnown) : bucket.head(key));
    // Before the body, or a slow download would make the record look older than it was.
    const found = describe(bucket, object);
    if (!object || !wantsBody) return { answer: { found } };
    if (!("arrayBuffer" in object)) return { answer: { found: { ...found, unchanged: true } } };
    const { size, body } = object as R2ObjectBody;
    if (size > limit) return body.cancel().then(() => ({ answer: "tooLarge" }));
    // A stand-in for a binding may have no stream.
    const bytes =
      size <= SHORT_BODY_BYTES || !body
        ? new Uint8Array(await (object as R2ObjectBody).arrayBuffer())
        : await readUpTo(body, limit, size, onReceived);
    return { answer: { found }, bytes, keep };
  },
  async put({ key, headers, ifAbsent, ifVersion }, { body }) {
    const onlyIf = ifAbsent ? { etagDoesNotMatch: "*" } : ifVersion ? { etagMatches: ifVersion } : undefined;
    const sent = Date.now();
    const object = await bucket.put(key, body, { onlyIf, ...optionsFor(headers) });
    if (object) setClock(bucket, sent, Number(object.uploaded));
    return { answer: object ? { written: object.etag } : "conditionFailed" };
  },
  async delete({ key }) {
    await bucket.delete(key);
    return { answer: "deleted" };
  },
  async list({ prefix, cursor }) {
    const page = await bucket.list({ prefix, cursor: cursor ?? undefined });
    // Taken for the last page, it would hide keys.
    if (page.truncated && !page.cursor) throw new Error("a listing was cut short, with no cursor");
    const entries = page.objects.map(({ key, size }): [string, number, number] => [key, size, 0]);
    return { answer: { listed: [entries, (page.truncated && page.cursor) || null, null] } };
  },
});

/** R2 dated a write between `sent` and now. What a quicker write showed stands, unless this one contradicts it. */
function setClock(bucket: Binding, sent: number, uploaded: number): void {
  const [least, most] = [uploaded - Date.now(), uploaded - sent];
  const known = offsets.get(bucket) ?? least;
  offsets.set(bucket, known >= least && known <= most ? known : least);
}

/** A binding has no clock, so the Worker's own stands in, set by the dates of its writes. */
function describe(bucket: Binding, object: R2Object | null): Found {
  const clock = { now: Date.now() + (offsets.get(bucket) ?? 0), unproven: !offsets.has(bucket) };
  return object
    ? { ...clock, version: object.etag, modified: Number(object.uploaded), headers: headersOf(object) }
    : clock;
}

function headersOf({ httpMetadata, customMetadata, storageClass, ssecKeyMd5 }: R2Object): Headers {
  const { contentLanguage, cacheExpiry, ...standard } = httpMetadata ?? {};
  const attributes = {
    ...(contentLanguage && { contentLanguage }),
    ...(cacheExpiry && { cacheExpiry: cacheExpiry.toJSON() }),
    ...(storageClass && { storageClass }),
  };
  return {
    ...standard,
    metadata: customMetadata,
    attributes,
    unkeepable: ssecKeyMd5 && "an encryption key of its own",
  };
}

function optionsFor({ metadata, attributes, ...standard }: Headers): object {
  const { storageClass, cacheExpiry, ...language } = attributes ?? {};
  const httpMetadata = { ...standard, ...language, ...(cacheExpiry && { cacheExpiry: new Date(cacheExpiry) }) };
  return { httpMetadata, customMetadata: metadata, ...(storageClass && { storageClass }) };
}
