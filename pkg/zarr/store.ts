import type { Leases } from "bucket-lease";
import type { AbsolutePath, AsyncMutable, DataType, Readable, Array as ZarrArray } from "zarrita";
import { about, hasCode, invalid, quoted } from "../base/errors.js";

/** A property and not a WeakMap, so that it shows through zarrita's store extensions, which are proxies. */
const HOME = Symbol("bucket-lease.zarr");
const METADATA = "zarr.json";

export const NO_SHARDS =
  "Sharded arrays are not supported: zarrita cannot write them, and this store cannot read part of an object. " +
  "Create the array without shards, or read it with zarrita's FetchStore.";

/** A store for zarrita's `open`, `get` and `create`. It takes chunks only from this module's `set`. */
export interface ZarrStore extends AsyncMutable {}

/** Where a store's objects are. */
export interface Home {
  leases: Leases;
  keyOf(path: AbsolutePath): string;
}

/**
 * The Zarr hierarchy under `prefix`, in the bucket of `leases`. It works with zarrita's `open`, `get`, `create` and
 * store extensions, on Zarr v2 and v3. Creating the same array again succeeds, so every worker may do it, but a
 * different array or group at that path is EXISTS. zarrita's own `set` is INVALID.
 *
 * A stored chunk may have 64 MiB, and no Content-Encoding. Sharded arrays are INVALID, though zarrita's FetchStore can
 * read them. It is tested with zarrita 0.7.7, which creates only v3 arrays, and writes uncompressed, blosc, lz4 and
 * zstd chunks, but not gzip, zlib or crc32c. Like zarrita this is an ES module only, so CommonJS loads it with
 * `import()`.
 */
export function zarrStore(leases: Leases, prefix = ""): ZarrStore {
  if (typeof leases?.objects?.read !== "function" || typeof prefix !== "string") {
    throw invalid('`zarrStore` takes a Leases and a path, such as zarrStore(leases, "data/weather.zarr").');
  }
  const root = prefix.replace(/^\/|\/$/g, "");
  const home: Home = { leases, keyOf: (path) => `${root}${path}`.replace(/^\/|\/$/g, "") };
  const store: ZarrStore = {
    async get(path, options) {
      options?.signal?.throwIfAborted();
      return (await leases.objects.read(home.keyOf(path)))?.body;
    },
    getRange: () => Promise.reject(invalid(NO_SHARDS)),
    async set(path, bytes) {
      if (path.endsWith(`/${METADATA}`)) return createNode(leases, home.keyOf(path), bytes);
      throw invalid('zarrita\'s own `set` can lose the cells of other writers. Import `set` from "bucket-lease/zarr".');
    },
  };
  return Object.assign(store, { [HOME]: home });
}

export function homeOf(array: ZarrArray<DataType, Readable>): Home {
  const home = array?.kind === "array" && (array.store as { [HOME]?: Home })[HOME];
  if (!home) throw invalid('Pass an array that was opened on a zarrStore: zarr.open(store, { kind: "array" }).');
  return home;
}

/** New metadata over old chunks would garble them. The same metadata again is fine, so every worker may create. */
async function createNode({ objects }: Leases, key: string, bytes: Uint8Array): Promise<void> {
  const taken = (key: string) =>
    about(key, "EXISTS", `${quoted(key)} describes another array or group. Open that, or create this one elsewhere.`);
  await Promise.all(
    [".zarray", ".zgroup"].map(async (file) => {
      const v2Key = key.slice(0, -METADATA.length) + file;
      if (await objects.read(v2Key)) throw taken(v2Key);
    }),
  );
  try {
    await objects.create(key, bytes, { contentType: "application/json" });
  } catch (error) {
    if (!hasCode(error, "EXISTS")) throw error;
    if (!sameBytes((await objects.read(key))?.body, bytes)) throw taken(key);
  }
}

export function sameBytes(old: Uint8Array | null | undefined, bytes: Uint8Array): boolean {
  return old?.length === bytes.length && old.every((byte, index) => byte === bytes[index]);
}
