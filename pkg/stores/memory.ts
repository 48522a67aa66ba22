// A twin of the crate's MemoryStore, kept here so that its contents outlive a trap and take no wasm memory.
import type { StoreReply } from "#core";
import { duration, required } from "../base/arguments.js";
import { PARSE_DURATION, SETTINGS, type SettingsReader } from "../base/internal.js";
import type { Duration, Store } from "../base/types.js";
import { asStore, type Backend, type Bytes, failed, type Reply, type StoreEffect } from "../driver/backend.js";
import { Caller } from "../driver/caller.js";
import { Client } from "../driver/client.js";
import { runNow } from "../driver/operation.js";

const PAGE_SIZE = 1_000;

interface Controls {
  /** Moves the store's clock on, which lets others take over leases. */
  advance(by: Duration): void;
  /** Begins or ends an outage, during which every request fails and changes nothing. */
  setOutage(outage: boolean): void;
  /** The next write that applies gets no reply. A client finds out by reading, so its caller should notice nothing. */
  loseNextReply(): void;
  /** Loses the next write's reply, and begins an outage. Its caller cannot find out that it applied. */
  outageAfterNextWrite(): void;
}

/** A bucket in this process, for tests and demos. */
export function memory(): Store & Controls {
  const objects = new Map<string, StoreReply & { bytes: Bytes }>();
  let aheadMs = 0;
  let writes = 0;
  const faults = { outage: false, loseReply: false, outageFollows: false };

  function list(prefix: string, after: string): StoreReply {
    const keys = [...objects.keys()].filter((key) => key.startsWith(prefix) && key > after).sort();
    const entries = keys.slice(0, PAGE_SIZE).map((key): [string, number] => [key, objects.get(key)?.bytes.length ?? 0]);
    return { entries, cursor: keys.length > PAGE_SIZE ? keys[PAGE_SIZE - 1] : undefined };
  }

  function act(effect: Exclude<StoreEffect, { kind: "http" | "credentials" }>, body: Bytes): Reply {
    if (faults.outage) return failed("UNAVAILABLE", "the memory store is in an outage");
    if (effect.kind === "list") return { answer: { store: list(effect.prefix, effect.cursor ?? "") } };
    const now = Date.now() + aheadMs;
    const { bytes, ...current }: StoreReply & { bytes?: Bytes } = objects.get(effect.key) ?? {};
    const answer = { store: { ...current, now } };
    if (effect.kind === "head" || (!bytes && effect.kind !== "put")) return { answer };
    if (effect.kind === "get") {
      return bytes && bytes.length > effect.limit
        ? { answer: "tooLarge" }
        : { answer, bytes: bytes?.slice(), keep: effect.keep };
    }
    const refused =
      effect.kind === "put" && effect.ifAbsent ? bytes : effect.ifVersion && effect.ifVersion !== current.version;
    if (refused) return { answer: "preconditionFailed" };
    if (effect.kind === "delete") objects.delete(effect.key);
    else objects.set(effect.key, { bytes: body, version: `${++writes}`, modified: now, headers: effect.headers });
    if (faults.loseReply) {
      Object.assign(faults, { outage: faults.outageFollows, loseReply: false, outageFollows: false });
      return failed("UNAVAILABLE", "the memory store lost the reply");
    }
    return { answer: { store: { version: objects.get(effect.key)?.version } } };
  }

  // Asynchronous like any store, so that concurrent calls interleave.
  const backend: Backend = { settings: "memory", perform: async (effect, body) => act(effect as never, body) };
  const caller = () => new Caller(new Client(backend));
  const parse = (text: string) => runNow<"ms">(caller(), { parseDuration: text }).ms;
  const settings: SettingsReader[typeof SETTINGS] = {
    refuseLeftovers: (...refuseLeftovers) => void runNow(caller(), { refuseLeftovers }),
    awsEndpoint: (...awsEndpoint) => runNow<"endpoint">(caller(), { awsEndpoint }).endpoint,
  };
  const controls: Controls = {
    advance(by) {
      aheadMs += parse(duration(by) ?? "undefined");
    },
    setOutage(outage) {
      faults.outage = required("outage", outage, "boolean");
    },
    loseNextReply() {
      faults.loseReply = true;
    },
    outageAfterNextWrite() {
      Object.assign(faults, { loseReply: true, outageFollows: true });
    },
  };
  return asStore(
    backend,
    Object.defineProperties(controls, { [PARSE_DURATION]: { value: parse }, [SETTINGS]: { value: settings } }),
  );
}
