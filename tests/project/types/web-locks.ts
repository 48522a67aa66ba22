import type { Leases } from "bucket-lease";
import { lockManager } from "bucket-lease/web-locks";
import { typeOf } from "./expect.js";

declare const leases: Leases;
declare const options: LockOptions;

const locks = lockManager(leases, { ttl: "10s" });
export const standard: LockManager = locks;

typeOf(await locks.request("a", async (lock) => lock.token)).is<number>(true);
typeOf(await locks.request("a", { steal: true }, (lock) => lock.token)).is<number>(true);
typeOf(await locks.request("a", { mode: "shared" }, (lock) => lock.signal)).is<AbortSignal>(true);
typeOf(await locks.request("a", { ifAvailable: true }, (lock) => lock?.token)).is<number | undefined>(true);
typeOf(await locks.request("a", options, (lock: Lock | null) => lock?.name)).is<string | undefined>(true);

// @ts-expect-error it may not be available
await locks.request("a", { ifAvailable: true }, (lock) => lock.name);
// @ts-expect-error a reader has no token
await locks.request("a", { mode: "shared" }, (lock): number => lock.token);
// @ts-expect-error a lock is not a lease
await locks.request("a", (lock) => lock.setValue(1));
