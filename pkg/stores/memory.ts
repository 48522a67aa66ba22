// A twin of the crate's MemoryStore, kept here so that its contents outlive a trap and take no wasm memory.
import type { Found } from "#core";
import { duration, required } from "../base/arguments.js";
import { PARSE_DURATION, SETTINGS, type SettingsReader } from "../base/internal.js";
import type { Duration, Store } from "../base/types.js";
import { asStore, type Backend, type Bytes } from "../driver/backend.js";
import { Caller } from "../driver/caller.js";
import { Client } from "../driver/client.js";
import { runNow } from "../driver/operation.js";
import { PAGE_SIZE, performedBy } from "./host-store.js";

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
  const objects = new Map<string, Found & { bytes: Bytes }>();
  let aheadMs = 0;
  let writes = 0;
  const faults = { outage: false, loseReply: false, outageFollows: false };

  function reach() {
    if (faults.outage) throw new Error("the memory store is in an outage");
    return objects;
  }

  function loseReplyIfAsked(): void {
    if (!faults.loseReply) return;
    Object.assign(faults, { outage: faults.outageFollows, loseReply: false, outageFollows: false });
    throw new Error("the memory store lost the reply");
  }

  // Asynchronous like any store, so that concurrent calls interleave.
  const perform = performedBy({
    async get({ key, wantsBody, keep }) {
      const { bytes, ...current }: Found & { bytes?: Bytes } = reach().get(key) ?? {};
      const answer = { found: { ...current, now: Date.now() + aheadMs } };
      return { answer, bytes: wantsBody ? bytes?.slice() : undefined, keep };
    },
    async put({ key, headers, ifAbsent, ifVersion }, { body: bytes }) {
      const current = reach().get(key);
      if (ifAbsent ? current : ifVersion && ifVersion !== current?.version) return { answer: "conditionFailed" };
      objects.set(key, { bytes, version: `${++writes}`, modified: Date.now() + aheadMs, headers });
      loseReplyIfAsked();
      return { answer: { written: `${writes}` } };
    },
    async delete({ key, ifVersion }) {
      const current = reach().get(key);
      if (current && ifVersion && ifVersion !== current.version) return { answer: "conditionFailed" };
      if (objects.delete(key)) loseReplyIfAsked();
      return { answer: "deleted" };
    },
    async list({ prefix, cursor }) {
      const keys = [...reach().keys()].filter((key) => key.startsWith(prefix) && key > (cursor ?? "")).sort();
      const page = keys.slice(0, PAGE_SIZE).map((key): [string, number, number] => {
        const object = objects.get(key);
        return [key, object?.bytes.length ?? 0, object?.modified ?? 0];
      });
      const next = (keys.length > PAGE_SIZE && keys[PAGE_SIZE - 1]) || null;
      return { answer: { listed: [page, next, Date.now() + aheadMs] } };
    },
  });
  const backend: Backend = { settings: "local", perform };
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
