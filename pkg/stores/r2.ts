import type { Answer, ErrorCode, Headers } from "#core";
import { limits, oneOf, options } from "../base/arguments.js";
import { invalid, quoted } from "../base/errors.js";
import type { Limits, ObjectHeaders, Store } from "../base/types.js";
import { asStore, type Bytes, failed, type OnReceived, type Reply, type StoreEffect } from "../driver/backend.js";
import { unanswered } from "./failures.js";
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

/** By the code that ends a binding's error message. Any other failure may pass, and may hide a write that landed. */
const FAULTS: Record<string, "preconditionFailed" | "throttled" | [ErrorCode, advice: string]> = {
  10002: ["DENIED", "Check the binding in the Wrangler config."],
  10003: ["DENIED", "Check the binding in the Wrangler config."],
  10006: ["MISCONFIGURED", "Create the bucket, or correct `bucket_name` in the Wrangler config."],
  10012: ["INVALID", "Use less metadata."],
  10020: ["INVALID", "Use another key."],
  10031: "preconditionFailed",
  10042: ["DENIED", "Turn R2 on for this account."],
  10058: "throttled",
  10069: ["DENIED", "Keep this key out of the bucket's lock rules."],
};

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
  const watching = oneOf("expiry", given.expiry, ["clock", "watch"]) === "watch";
  return asStore(
    {
      settings: "r2",
      limits: limits(given.limits),
      perform: (effect, body, _, onReceived) =>
        act(binding as Binding, watching, effect, body, onReceived).catch(classify),
    },
    {},
  );
}

async function act(
  bucket: Binding,
  watching: boolean,
  effect: StoreEffect,
  body: Bytes,
  onReceived?: OnReceived,
): Promise<Reply> {
  switch (effect.kind) {
    case "head":
      return { answer: describe(bucket, watching, await bucket.head(effect.key)) };
    case "get": {
      const object = await bucket.get(
        effect.key,
        effect.unlessVersion ? { onlyIf: { etagDoesNotMatch: effect.unlessVersion } } : undefined,
      );
      // Before the body, or a slow download would make the record look older than it was.
      const answer = describe(bucket, watching, object);
      if (!object) return { answer };
      if (!("arrayBuffer" in object)) return { answer: { store: { ...answer.store, unchanged: true } } };
      if (object.size > effect.limit) {
        await object.body.cancel();
        return { answer: "tooLarge" };
      }
      // A stand-in for a binding may have no stream.
      const bytes =
        object.size <= SHORT_BODY_BYTES || !object.body
          ? new Uint8Array(await object.arrayBuffer())
          : await readUpTo(object.body, effect.limit, object.size, onReceived);
      return { answer, bytes, keep: effect.keep };
    }
    case "put": {
      const { key, ifAbsent, ifVersion } = effect;
      const onlyIf = ifAbsent ? { etagDoesNotMatch: "*" } : ifVersion ? { etagMatches: ifVersion } : undefined;
      const sent = Date.now();
      const object = await bucket.put(key, body, { onlyIf, ...optionsFor(effect.headers) });
      if (object) setClock(bucket, sent, Number(object.uploaded));
      return { answer: object ? { store: { version: object.etag } } : "preconditionFailed" };
    }
    case "delete":
      // A binding has no conditional delete.
      await bucket.delete(effect.key);
      return { answer: { store: {} } };
    case "list": {
      const { objects, truncated, cursor } = await bucket.list({
        prefix: effect.prefix,
        cursor: effect.cursor ?? undefined,
      });
      const entries = objects.map(({ key, size }): [string, number] => [key, size]);
      return { answer: { store: { entries, cursor: truncated ? cursor : undefined } } };
    }
    default:
      return failed("INVALID", "An R2 binding does not speak HTTP.");
  }
}

/** R2 dated a write between `sent` and now. What a quicker write showed stands, unless this one contradicts it. */
function setClock(bucket: Binding, sent: number, uploaded: number): void {
  const [least, most] = [uploaded - Date.now(), uploaded - sent];
  const known = offsets.get(bucket) ?? least;
  offsets.set(bucket, known >= least && known <= most ? known : least);
}

/** A binding has no clock, so the Worker's own stands in, set by the dates of its writes. */
function describe(bucket: Binding, watching: boolean, object: R2Object | null): Extract<Answer, { store: unknown }> {
  const clock = watching ? {} : { now: Date.now() + (offsets.get(bucket) ?? 0), unproven: !offsets.has(bucket) };
  if (!object) return { store: clock };
  return { store: { ...clock, version: object.etag, modified: object.uploaded.getTime(), headers: headersOf(object) } };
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

function classify(error: unknown): Reply {
  const message = error instanceof Error ? error.message : "an unknown error";
  const fault = FAULTS[/\((\d+)\)$/.exec(message)?.[1] ?? ""];
  if (!fault) return unanswered(`R2 answered ${quoted(message)}.`);
  return typeof fault === "string"
    ? { answer: fault }
    : failed(fault[0], `R2 answered ${quoted(message)}. ${fault[1]}`);
}
