import type { Lease, LeaseError, Leases } from "bucket-lease";

declare const leases: Leases;
declare const lease: Lease;
declare const counter: Lease<number>;
declare const dated: Lease<{ at: Date }>;
declare const error: LeaseError;
declare const maybeDate: Date | null;

// @ts-expect-error a Date would come back as text
await lease.setValue(new Date());
// @ts-expect-error a Response would come back empty
await lease.setValue(new Response());
// @ts-expect-error so would a Map
await lease.setValue(new Map<string, number>());
// @ts-expect-error JSON has no bigint
await lease.setValue(1n);
// @ts-expect-error nor bytes
await lease.setValue(new Uint8Array());
// @ts-expect-error a forgotten await
await lease.setValue(Promise.resolve(1));
// @ts-expect-error at any depth
await lease.setValue({ rows: [{ at: new Date() }] });
// @ts-expect-error in one arm of a union
await lease.setValue(maybeDate);
// @ts-expect-error even if the lease's type says so
await dated.setValue({ at: new Date() });
// @ts-expect-error in a release
await lease.release({ value: new Date() });
// @ts-expect-error in a commit
await lease.commit([], { value: { total: 1n } });
// @ts-expect-error JSON, but not this lease's
await counter.setValue("1");

// @ts-expect-error a Date as a result
await leases.once("k", {}, () => new Date());
// @ts-expect-error a Response as a result
await leases.once("k", {}, async () => new Response());
// @ts-expect-error a Map as a result
await leases.once("k", {}, async () => new Map<string, number>());
// @ts-expect-error a bigint as a result
await leases.once("k", {}, async () => ({ total: 1n }));
// @ts-expect-error a function as a result
await leases.once("k", {}, () => () => 1);
// @ts-expect-error in one arm of a result
await leases.once("k", {}, async () => maybeDate);
// @ts-expect-error a periodic job's result
await leases.every("job", "1h", {}, ({ periodStart }) => periodStart);
// @ts-expect-error a refreshed value
await leases.refresh("n", { fresh: () => true }, async () => ({ expires: new Date() }));
// @ts-expect-error an updated value
await leases.update("n", () => new Date());
// @ts-expect-error an async change
await leases.update("n", async (n = 0) => n + 1);
// @ts-expect-error a forgotten return
await leases.update("n", () => {});
// @ts-expect-error the same, with the old value in hand
await leases.update("n", (_old) => {});
// @ts-expect-error an old value that may be absent
await leases.update<number>("n", (old) => old);

// @ts-expect-error a lease may have no value yet
counter.value.toFixed();
// @ts-expect-error another caller may have taken it
(await leases.take<number>("n")).toFixed();
// @ts-expect-error taking sets no end
await leases.take("n", { keep: "1h" });
// @ts-expect-error a misspelt dry run would delete
await leases.sweep({ dryrun: true });
// @ts-expect-error the lease may be busy
(await leases.tryAcquire("n")).token;
// @ts-expect-error a tick that did not run has no result
(await leases.every("job", "1h", {}, () => 1)).result;
// @ts-expect-error a misspelt option
await leases.acquire("n", { tll: "5s" });
// @ts-expect-error a campaign needs a way to end
await leases.elect("n", {}, () => {});
// @ts-expect-error no such code
export const isTimeout = error.code === "TIMEOUT";
