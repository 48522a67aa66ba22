import { type Lease, LeaseError, type LeaseStatus, type Leases, NO_VALUE, type Storable } from "bucket-lease";
import { typeOf } from "./expect.js";

interface Order {
  id: string;
  note?: string;
  paidAt: number | null;
  lines: readonly { sku: string; count: number }[];
  position: [number, number];
}
type Json = string | number | boolean | null | Json[] | { [key: string]: Json };
interface Tree {
  children: Tree[];
}
type Outcome = { ok: true; id: string } | { ok: false; why: string };
type UserId = string & { readonly brand: unique symbol };

declare const leases: Leases;
declare const order: Order;
declare const json: Json;
declare const tree: Tree;
declare const outcome: Outcome;
declare const userId: UserId;
declare const bag: Record<string, unknown>;
declare const signal: AbortSignal;
const result = async <R>(call: Promise<{ result: R }>) => (await call).result;

// Results keep their types.
typeOf(await result(leases.once("k", {}, () => order))).is<Order>(true);
typeOf(await result(leases.once("k", {}, async () => order))).is<Order>(true);
typeOf(await result(leases.once("k", {}, async ({ attempt }) => ({ attempt })))).is<{ attempt: number }>(true);
typeOf(await result(leases.once("k", {}, async () => json))).is<Json>(true);
typeOf(await result(leases.once("k", {}, async () => tree))).is<Tree>(true);
typeOf(await result(leases.once("k", {}, async () => outcome))).is<Outcome>(true);
typeOf(await result(leases.once("k", {}, async () => userId))).is<UserId>(true);
typeOf(await result(leases.once("k", {}, async () => bag))).is<Record<string, unknown>>(true);
typeOf(await result(leases.once("k", {}, async () => order.note))).is<string | undefined>(true);
typeOf(await result(leases.once("k", {}, async () => bag.any))).is<unknown>(true);
typeOf(await result(leases.once("k", {}, async () => order.id === ""))).is<boolean>(true);
typeOf(await result(leases.once("k", {}, () => JSON.parse("")))).is<ReturnType<typeof JSON.parse>>(true);
typeOf(await result(leases.once("k", {}, async () => {}))).is<void>(true);
await leases.once("k", {}, () => {});
await leases.once("k", {}, () => new Response().json());
await leases.once("k", {}, () => Promise.reject(new Error()));
await leases.once("k", {}, async () => (order.paidAt ? { paid: true } : { paid: false, why: "declined" }));
await leases.once<Order>("k", { ttl: undefined }, async () => order);

// A wrapper can pass the constraint on.
export const deduplicated = <R>(key: string, job: () => Promise<Storable<R>>) => leases.once<R>(key, {}, job);

const tick = await leases.every("job", "1h", { at: new Date() }, async ({ periodStart }) => periodStart.getTime());
if (tick.ran) typeOf(tick.result).is<number>(true);
else typeOf(tick.reason).is<"done" | "busy" | "early" | "overrun">(true);

typeOf(await leases.update("n", (n = 0) => n + 1)).is<number>(true);
typeOf(await leases.update("n", { wait: 0 }, (n = 0) => Number(n) + 1)).is<number>(true);
typeOf(await leases.update<number>("n", (n = 0) => n + 1)).is<number>(true);
typeOf(await leases.update<Order>("n", (old) => old ?? order)).is<Order>(true);
typeOf(await leases.update<Order>("n", (old = order) => ({ ...old, id: "1" }))).is<Order>(true);
typeOf(await leases.update("n", () => outcome)).is<Outcome>(true);
typeOf(await leases.update("n", () => json)).is<Json>(true);
typeOf(await leases.update("n", (n = 0) => (n > 3 ? NO_VALUE : n + 1))).is<number | undefined>(true);
typeOf(await leases.update<Order>("n", (old) => old ?? NO_VALUE)).is<Order | undefined>(true);
await leases.update("n", () => NO_VALUE);
await leases.update("n", () => null);
await leases.update<unknown>("n", (old) => String(old));
typeOf(await leases.update("n", { keep: "1h", extend: false }, (n = 0) => n + 1)).is<number>(true);
typeOf(await leases.take<Order>("n", { wait: 0, signal })).is<Order | undefined>(true);
typeOf(await leases.take("n")).is<unknown>(true);
typeOf(await leases.erase("n", { kind: "once" })).is<boolean>(true);
typeOf(await leases.sweep({ startsWith: "a", dryRun: true, signal })).is<{ seen: number; deleted: number }>(true);
typeOf((await leases.inspect("n"))?.valueExpiresAt).is<Date | undefined>(true);
export const temporary: Omit<ConstructorParameters<typeof Leases>[0], "store"> = { retention: "7 days" };
export const updated = <T extends Json>(change: (old: T | undefined) => T) => leases.update<T>("n", change);

typeOf(await leases.refresh("n", { fresh: (old: Order) => old.paidAt !== null }, async () => order)).is<Order>(true);
typeOf(await leases.refresh<Order>("n", { fresh: (old) => old.id !== "" }, (old) => old ?? order)).is<Order>(true);
typeOf(await leases.refresh("n", { fresh: () => true }, async () => order)).is<Order>(true);

// The result of guarded work is not stored, so it may be anything.
typeOf(await leases.withLease("n", async () => new Response())).is<Response>(true);
typeOf(await leases.withLease("n", { ttl: "5s" }, (lease: Lease<Order>) => lease.value)).is<Order | undefined>(true);
typeOf(await leases.tryAcquire<Order>("n")).is<Lease<Order> | null>(true);
typeOf(await leases.inspect<Order>("n")).is<LeaseStatus<Order> | null>(true);
await leases.elect<Order>("n", { signal }, (lease) => lease.setValue(order));

{
  await using lease = await leases.acquire<Order>("n");
  await lease.setValue({ ...order, note: "fragile" });
  await lease.setValue({ id: "1", paidAt: null, lines: [], position: [0, 0] });
  await lease.commit([{ key: "a", body: "" }], { value: order });
  await lease.release({ value: order });
  await lease.release({ failed: true });
  // A helper that needs only the token takes any lease.
  const untyped: Lease = lease;
  for (const value of [order, json, tree, outcome, bag, null, undefined]) await untyped.setValue(value);
  await (await leases.acquire<Json>("n")).setValue(json);
  await (await leases.acquire<Outcome>("n")).setValue({ ok: false, why: "declined" });
}

export const codeOf = (error: unknown) => (error instanceof LeaseError ? error.code : undefined);

export const constrained = <T extends Json>(job: () => Promise<T>) => leases.once("k", {}, job);
export const passedOn = <T>(job: () => Promise<Storable<T>>) => leases.once<T>("k", {}, job);
export const stored = <T extends Json>(lease: Lease<T>, value: T) => lease.setValue(value);
