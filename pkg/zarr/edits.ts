// Turns one `set` into an edit for each chunk. zarrita does the indexing and the codecs, over a store that is private
// to the call and does no I/O: two calls that shared what they had read would vouch for each other's stale chunks.
import * as zarr from "zarrita";
import { about, invalid, quoted } from "../base/errors.js";
import type { Region, Value } from "./region.js";
import { type Home, NO_SHARDS } from "./store.js";

type AnyArray = zarr.Array<zarr.DataType, zarr.Readable>;
type Task = () => Promise<void>;

export interface Edit {
  key: string;
  /** The old bytes make no difference. */
  whole: boolean;
  /** The chunk's new bytes, from the old ones. May be called again with newer ones. */
  apply(old: Uint8Array | null): Promise<Uint8Array>;
}

/** Stops a task at its first use of the store, which is how its chunk is found out. */
class Located {
  constructor(
    readonly path: zarr.AbsolutePath,
    readonly bytes?: Uint8Array,
  ) {}
}

/** Metadata as each array's first `set` read it. */
const documents = new WeakMap<AnyArray, Map<string, Uint8Array | undefined>>();

/** Each function gives one chunk's edit. Nothing is encoded until it is called. */
export async function planEdits<D extends zarr.DataType>(
  home: Home,
  array: zarr.Array<D, zarr.Readable>,
  region: Region,
  value: Value<D>,
): Promise<(() => Promise<Edit>)[]> {
  if (region.empty) return [];
  const chunks = new Map<string, Uint8Array | undefined>();
  const twin = await reopen(home, array, {
    get(path) {
      if (!chunks.has(path)) throw new Located(path);
      return chunks.get(path);
    },
    set(path, bytes) {
      if (!chunks.has(path)) throw new Located(path, bytes);
      chunks.set(path, bytes);
    },
  });

  const tasks: Task[] = [];
  const createQueue = () => ({ add: (task: Task) => void tasks.push(task), onIdle: async () => [] });
  const set = () => zarr.set(twin, region.selection, value, { createQueue });
  // With no dimensions, zarrita writes the one chunk without its queue.
  if (array.shape.length === 0) tasks.push(set);
  else await set();

  return tasks.map((task) => async () => {
    const located = await task().catch((thrown) => thrown);
    if (!(located instanceof Located)) throw located;
    const { path, bytes } = located;
    async function apply(old: Uint8Array | null): Promise<Uint8Array> {
      // A copy, since zarrita changes an uncompressed chunk in place.
      chunks.set(path, old?.slice());
      try {
        await task();
        return chunks.get(path) as Uint8Array;
      } finally {
        chunks.delete(path);
      }
    }
    return { key: home.keyOf(path), whole: bytes !== undefined, apply: bytes ? async () => bytes : apply };
  });
}

/** The same array on another store. */
async function reopen<D extends zarr.DataType>(
  { leases, keyOf }: Home,
  array: zarr.Array<D, zarr.Readable>,
  chunks: zarr.SyncMutable,
): Promise<zarr.Array<D, zarr.Mutable>> {
  const known = new Map(documents.get(array));
  const store: zarr.AsyncMutable = {
    async get(path) {
      if (!/\/(zarr\.json|\.zarray)$/.test(path)) return chunks.get(path);
      if (!known.has(path)) known.set(path, (await leases.objects.read(keyOf(path)))?.body);
      return known.get(path);
    },
    set: async (path, bytes) => chunks.set(path, bytes),
  };
  const location = new zarr.Location(store, array.path);
  const unlessMissing = (error: unknown) => {
    if (error instanceof zarr.NotFoundError) return undefined;
    throw error instanceof zarr.UnsupportedError && /shard/.test(error.message) ? invalid(NO_SHARDS) : error;
  };
  const twin =
    (await zarr.open.v3(location, { kind: "array" }).catch(unlessMissing)) ??
    (await zarr.open.v2(location, { kind: "array", attrs: false }).catch(unlessMissing));

  const layout = ({ dtype, shape, chunks }: AnyArray) => JSON.stringify([dtype, shape, chunks]);
  if (!twin || layout(twin) !== layout(array)) {
    const key = keyOf(array.path);
    throw about(key, "CONFLICT", `The array ${quoted(key)} was changed or deleted since it was opened. Open it again.`);
  }
  documents.set(array, known);
  return twin as zarr.Array<D, zarr.AsyncMutable>;
}
