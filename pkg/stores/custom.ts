// A store that a user has written: its four methods, made into the core's.
import { limits, optional, required } from "../base/arguments.js";
import { invalid } from "../base/errors.js";
import { LeaseError } from "../base/lease-error.js";
import type { Limits, ObjectHeaders, Store } from "../base/types.js";
import { asStore } from "../driver/backend.js";
import { checkedEntry, checkedObject, checkedTime, checkedVersion, failureOf } from "./custom-replies.js";
import { type HostStore, performedBy, type Try } from "./host-store.js";

const MAX_LISTED_KEYS = 100_000;

/**
 * A map from keys to versioned bytes. Keys are case-sensitive, and have up to 1,024 bytes. A record has up to 1 MiB.
 *
 * One call is one try, and calls run at the same time. The library sets the timeout, aborts `signal` when it is up, and
 * tries again. Send nothing more once `signal` is aborted.
 *
 * A method that throws has had an unknown effect, which the library settles by reading. Its message goes into errors
 * and events with any URL left out, so keep other secrets out of it. If another try would not help, throw a
 * `LeaseError` with the code DENIED, MISCONFIGURED, UNSAFE_STORE or INVALID.
 */
export interface CustomStoreMethods {
  /** Reads a key's body and version in one step, or gives null if it is absent. It must show every finished write. */
  get(
    key: string,
    options: { signal: AbortSignal },
  ): Promise<{
    body: Uint8Array;
    version: string;
    /**
     * The time since the last write, by the store's clock alone. It may be up to 1.5 s too high. Without it a dead
     * holder is replaced only by a client that has watched its record for a whole ttl.
     */
    ageMs?: number | undefined;
    /** With `holdsObjects`: those that the key was last written with. */
    headers?: ObjectHeaders | undefined;
  } | null>;
  /**
   * Checks the condition and writes, in one atomic step. `ifVersion` is null to create. Gives the new version, or null
   * if the condition failed. A version must never stand for two bodies of one key, even across a delete.
   */
  put(
    key: string,
    body: Uint8Array<ArrayBuffer>,
    options: { ifVersion: string | null; headers: ObjectHeaders; signal: AbortSignal },
  ): Promise<string | null>;
  /**
   * Removes a key, if there is one. With `ifVersion` it keeps a key that has another version, in one atomic step. If it
   * ignores that, the library finds out, and refuses `sweep` and a commit's `delete`.
   */
  delete(key: string, options: { ifVersion?: string; signal: AbortSignal }): Promise<void>;
  /**
   * Gives the keys that start with `prefix`, in any order, up to 100,000 of them. With `holdsObjects` it gives each with
   * the length of its body.
   */
  list(prefix: string, options: { signal: AbortSignal }): AsyncIterable<string | { key: string; size: number }>;
  /**
   * The store's own time, in milliseconds since the epoch. It is called beside each `get`. `update` with `keep` needs
   * it, and `sweep` needs it and `ageMs`.
   */
  now?(options: { signal: AbortSignal }): Promise<number>;
  /** It holds any bytes up to 64 MiB, and gives back their `headers`. Commits and `objects` need this. */
  holdsObjects?: boolean | undefined;
  /**
   * `list` can miss a write that has finished. Whatever rests on listings is then refused: `fair`, Web Locks, `coalesce`,
   * `input`, `unfinished` and objects.
   */
  staleListings?: boolean | undefined;
  /** Caps on the calls that run at once. */
  limits?: Limits | undefined;
}

/**
 * A store from four methods of your own. Before its first write it is always checked, whatever `checkStore` says, and
 * `conformance` from "bucket-lease/conformance" tests the rest.
 */
export function customStore(methods: CustomStoreMethods): Store {
  for (const name of ["get", "put", "delete", "list"] as const) {
    if (typeof methods?.[name] === "function") continue;
    throw invalid(`customStore needs an object with the methods get, put, delete and list. \`${name}\` is missing.`);
  }
  optional("now", methods.now, "function");
  const holdsObjects = required("holdsObjects", methods.holdsObjects ?? false, "boolean");
  const staleListings = required("staleListings", methods.staleListings ?? false, "boolean");
  const perform = performedBy(storeOn(methods, holdsObjects), failureOf);
  return asStore(
    { settings: { custom: { holdsObjects, staleListings } }, limits: limits(methods.limits), perform },
    {},
  );
}

function storeOn(methods: CustomStoreMethods, holdsObjects: boolean): HostStore {
  let unsafe: LeaseError | undefined;

  function begin({ onCancel }: Try): AbortSignal {
    if (unsafe) throw unsafe;
    const controller = new AbortController();
    onCancel(() => controller.abort());
    return controller.signal;
  }

  async function read(key: string, signal: AbortSignal) {
    signal.throwIfAborted();
    return checkedObject(await methods.get(key, { signal }), holdsObjects);
  }

  const time = async (signal: AbortSignal) => methods.now && checkedTime(await methods.now({ signal }));

  return {
    async get({ key, wantsBody, limit, keep }, thisTry) {
      const signal = begin(thisTry);
      const [object, now] = await Promise.all([read(key, signal), time(signal)]);
      if (!object) return { answer: { found: { now } } };
      const { body, ...found } = object;
      if (wantsBody && body.length > limit) return { answer: "tooLarge" };
      const modified = now && found.ageMs !== undefined ? Math.max(0, now - found.ageMs) : undefined;
      return { answer: { found: { ...found, now, modified } }, bytes: wantsBody ? body : undefined, keep };
    },

    async put({ key, headers, ifAbsent, ifVersion }, thisTry) {
      const signal = begin(thisTry);
      async function write(ifVersion: string | null) {
        signal.throwIfAborted();
        return checkedVersion(await methods.put(key, thisTry.body, { ifVersion, headers, signal }));
      }
      let version = await write(ifVersion);
      if (version === null && !ifAbsent && !ifVersion) {
        // A write with no condition is a create, or else a replacement of whatever is there.
        version = await write((await read(key, signal))?.version ?? null);
        if (version === null) throw new Error("another write came between");
      }
      // No record is replaced by the same bytes, though an object may be.
      if (ifVersion && version === ifVersion && !holdsObjects) {
        const message = "The store's `put` gave the version that it replaced, so it would let a stale holder write.";
        unsafe = new LeaseError("UNSAFE_STORE", `${message} Give each write a new version.`);
        throw unsafe;
      }
      return { answer: version === null ? "conditionFailed" : { written: version } };
    },

    async delete({ key, ifVersion }, thisTry) {
      const signal = begin(thisTry);
      await methods.delete(key, { ...(ifVersion && { ifVersion }), signal });
      const left = ifVersion ? await read(key, signal) : null;
      return { answer: left ? "conditionFailed" : "deleted" };
    },

    // In one page, since an iterator cannot be taken up again after a timeout, or by a later request to a Worker.
    async list({ prefix }, thisTry) {
      const signal = begin(thisTry);
      const sizes = new Map<string, number>();
      let count = 0;
      for await (const entry of await methods.list(prefix, { signal })) {
        signal.throwIfAborted();
        if (++count > MAX_LISTED_KEYS) {
          throw invalid("A custom store's listing has a limit of 100,000 keys. List fewer at once, with `startsWith`.");
        }
        const { key, size } = checkedEntry(entry, holdsObjects);
        sizes.set(key, size);
        thisTry.onReceived?.(key.length);
      }
      // The core takes keys with a common start to be side by side.
      const keys = [...sizes.keys()].sort();
      return { answer: { listed: [keys.map((key) => [key, sizes.get(key) ?? 0, 0]), null, null] } };
    },
  };
}
