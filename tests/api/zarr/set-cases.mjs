import assert from "node:assert/strict";
import { test } from "node:test";
import { Leases, memory } from "bucket-lease";
import { set, zarrStore } from "bucket-lease/zarr";
import * as zarr from "zarrita";
import { until } from "../../support/wait.mjs";
import { cells } from "./support.mjs";

const { slice } = zarr;
const WRITES = { method: "PUT", key: "line/c/" };
const inMemory = () => zarr.root(zarrStore(new Leases({ store: memory() }), "/data/"));

export function setCases(setUp) {
  for (const chunk of ["missing", "existing"]) {
    test(`retry redoes only the ${chunk} chunk that collided`, async (t) => {
      const { proxy, array, rival } = await setUp(t);
      if (chunk === "existing") await set(rival, null, 0);
      proxy.rule({ method: "PUT", key: "line/c/2", nth: 1, before: () => set(rival, [11], 7) });
      await set(array, [slice(1, 10)], 1);
      const written = proxy.requests(WRITES).map(({ key }) => key.at(-1));
      assert.deepEqual(written.sort(), ["0", "1", "2", "2"]);
      assert.equal(await cells(rival), "011111111107");
    });

    test(`detect names the ${chunk} chunk that collided, and keeps the other writer's cells`, async (t) => {
      const { proxy, array, rival } = await setUp(t);
      if (chunk === "existing") await set(rival, null, 0);
      proxy.rule({ ...WRITES, nth: 1, before: () => set(rival, [7], 7) });
      const write = () => set(array, [slice(4, 6)], 1, { sync: "detect" });
      await assert.rejects(write, { code: "CONFLICT", lease: "line/c/1", message: /"line\/c\/1"/ });
      assert.equal(await cells(rival), "000000070000");
      await write();
      assert.equal(await cells(rival), "000011070000");
    });
  }

  test("a whole chunk, which zarrita does not read first, is checked too", async (t) => {
    const { proxy, array, rival } = await setUp(t);
    proxy.rule({ ...WRITES, nth: 1, before: () => set(rival, [0], 7) });
    await assert.rejects(set(array, [slice(0, 4)], 1, { sync: "detect" }), { code: "CONFLICT" });
    proxy.rule({ ...WRITES, nth: 1, before: () => set(rival, [1], 7) });
    await set(array, [slice(0, 4)], 1);
    assert.equal(await cells(rival), "111100000000");
  });

  test("calls in one process, on one array object, do not vouch for each other", async (t) => {
    const { proxy, array } = await setUp(t);
    const slow = proxy.rule({ ...WRITES, nth: 1, hold: true });
    const first = set(array, [0], 1);
    await slow.arrived;
    await Promise.all([2, 3, 4].map((value) => set(array, [value - 1], value)));
    await slow.deliver();
    await first;
    assert.equal(await cells(array), "123400000000");
  });

  test("a lost reply is settled, and a chunk that would not change is not written", async (t) => {
    const { proxy, array } = await setUp(t);
    proxy.rule({ ...WRITES, reply: "cut" });
    await set(array, [slice(2, 6)], 1, { sync: "detect" });
    proxy.clearLog();
    await set(array, [slice(2, 6)], 1);
    assert.deepEqual(proxy.log.map(({ method, key }) => `${method} ${key}`).sort(), ["GET line/c/0", "GET line/c/1"]);
    assert.equal(await cells(array), "001111000000");
  });

  test("none writes new chunks with one request each, overwrites old ones, and refuses part of one", async (t) => {
    const { proxy, array } = await setUp(t);
    await set(array, [slice(0, 8)], 1, { sync: "none" });
    assert.equal(proxy.count({ key: "line/c/" }), 2);
    await set(array, [slice(4, 12)], 2, { sync: "none" });
    for (const part of [slice(1, 4), slice(0, 6), slice(0, 8, 2), 4]) {
      await assert.rejects(set(array, [part], 3, { sync: "none" }), { code: "INVALID", message: /whole chunks/ });
    }
    assert.equal(await cells(array), "111122222222");

    const ragged = await zarr.create(inMemory(), { shape: [6], chunkShape: [4], dtype: "uint8" });
    for (const value of [1, 2]) await set(ragged, [slice(4, 6)], value, { sync: "none" });
    assert.equal(await cells(ragged), "000022");
  });

  test("concurrency bounds the chunks under way, and an abort starts no more", async (t) => {
    const { proxy, array } = await setUp(t);
    const held = proxy.rule({ ...WRITES, hold: true });
    const controller = new AbortController();
    const outcome = assert.rejects(set(array, null, 1, { concurrency: 2, signal: controller.signal }), /enough/);
    await until("two writes", () => held.hits >= 2);
    controller.abort(new Error("enough"));
    await held.deliver();
    await outcome;
    assert.equal(await cells(array), "111111110000");
  });

  test("a cache around the store is not trusted for the read before a write", async (t) => {
    const { array, rival } = await setUp(t);
    await set(rival, [0], 1);
    const cached = await zarr.open(await zarr.extendStore(array.store, zarr.withByteCaching), { kind: "array" });
    await cells(cached);
    await set(rival, [1], 2);
    await set(cached, [2], 3);
    assert.equal(await cells(rival), "123000000000");
  });

  test("create never replaces other metadata, and set notices when someone has", async (t) => {
    const { bucket, array } = await setUp(t);
    const root = zarr.root(array.store);
    const other = { shape: [12], chunkShape: [6], dtype: "int32" };
    await assert.rejects(zarr.create(root, other), { code: "EXISTS", lease: "line/zarr.json" });
    await bucket.put("line/old/.zarray", "{}");
    await assert.rejects(zarr.create(root.resolve("old"), other), { code: "EXISTS" });
    await bucket.delete("line/zarr.json");
    await zarr.create(root, other);
    await assert.rejects(set(array, null, 1), { code: "CONFLICT", message: /Open it again/ });
  });

  test("it writes what zarrita would, for seeded regions, steps and layouts", async () => {
    let state = 1;
    const below = (limit) => {
      state = (state * 48271) % 2147483647;
      return state % limit;
    };
    const transposed = [
      { name: "transpose", configuration: { order: [1, 0] } },
      { name: "bytes", configuration: { endian: "big" } },
    ];
    for (const codecs of [undefined, transposed]) {
      const options = { shape: [7, 9], chunkShape: [3, 4], dtype: "float64", fillValue: -1, codecs };
      const [ours, theirs] = await Promise.all([inMemory(), zarr.root()].map((root) => zarr.create(root, options)));
      for (let round = 0; round < 40; round++) {
        const selection = options.shape.map((length) => {
          const start = below(length);
          return [null, start, slice(start - length, null), slice(start, start + 1 + below(9), 1 + below(5))][below(4)];
        });
        const old = await zarr.get(theirs, selection);
        const value = old.data && below(2) ? { ...old, data: old.data.map(() => below(100)) } : below(3) - 1;
        await set(ours, selection, value);
        await zarr.set(theirs, selection, value);
        assert.deepEqual(await zarr.get(ours), await zarr.get(theirs), JSON.stringify(selection));
      }
    }
  });

  test("no dimensions, a short selection and an empty one", async () => {
    const scalar = await zarr.create(inMemory(), { shape: [], chunkShape: [], dtype: "int64" });
    for (const value of [4n, 5n]) await set(scalar, null, value);
    assert.equal(await zarr.get(scalar), 5n);
    const grid = await zarr.create(inMemory(), { shape: [2, 3], chunkShape: [2, 2], dtype: "uint8" });
    await set(grid, [1], 4);
    await set(grid, [slice(0, 0)], 9);
    assert.equal(await cells(grid), "000444");
  });

  test("whatever would write garbage is INVALID, and writes nothing", async (t) => {
    const { proxy, array } = await setUp(t);
    const block = (data, shape = [4]) => ({ data, shape, stride: [1] });
    const foreign = await zarr.create(zarr.root(), { shape: [1], chunkShape: [1], dtype: "uint8" });
    const sharding = { chunk_shape: [2], codecs: [{ name: "bytes" }], index_codecs: [{ name: "bytes" }] };
    const sharded = await zarr.create(zarr.root(array.store).resolve("sharded"), {
      ...{ shape: [8], chunkShape: [4], dtype: "uint8" },
      codecs: [{ name: "sharding_indexed", configuration: sharding }],
    });
    const another = (name, dtype) =>
      zarr.create(zarr.root(array.store).resolve(name), { shape: [4], chunkShape: [4], dtype });
    const [flags, words] = [await another("flags", "bool"), await another("words", "v2:U3")];
    const refusals = [
      [() => zarr.set(array, null, 1), /bucket-lease\/zarr/],
      [() => set(foreign, null, 1), /zarrStore/],
      [() => set(sharded, null, 1), /Sharded/],
      [() => zarr.get(sharded), /Sharded/],
      [() => set(array, [0, 0], 1), /selection/],
      [() => set(array, [12], 1), /index/],
      [() => set(array, [Number.NaN], 1), /index/],
      [() => set(array, [[0, 4]], 1), /slice/],
      [() => set(array, [slice(0, 4, -1)], 1), /step/],
      [() => set(array, null, undefined), /must be a number/],
      [() => set(array, [slice(4)], new Int32Array(4)), /data, shape, stride/],
      [() => set(array, [slice(4)], block(new Int32Array(5), [5])), /shape/],
      [() => set(array, [slice(4)], block(new Int32Array(3))), /do not fill/],
      [() => set(array, [slice(4)], block(new Float32Array(4))), /int32/],
      [() => set(array, [undefined], 1), /undefined/],
      [() => set(array, null, 2 ** 31), /does not fit/],
      [() => set(array, null, Number.NaN), /does not fit/],
      [() => set(flags, null, block([true, true, true, true])), /array type for bool/],
      [() => set(words, null, block(new zarr.UnicodeStringArray(5, ["a", "b", "c", "d"]))), /same width/],
      [() => set(array, null, 1, { sync: "lease" }), /withWriter/],
      [() => set(array, null, 1, { synch: "detect" }), /synch/],
      [() => set(array, null, 1, { concurrency: 0 }), /concurrency/],
    ];
    for (const [call, message] of refusals) await assert.rejects(call, { code: "INVALID", message }, `${call}`);
    assert.equal(proxy.count({ key: "/c/" }), 0);
  });
}
