// One lease that passes through several invocations of a function, by way of a queue.
//
// Nobody renews the lease between two invocations, so `ttl` must cover the time in the queue. A ticket works once: a
// second delivery gets LOST, as does one that comes after a takeover. If an invocation dies after `resume`, the chain
// ends there. A later `startBackfill` gets the lease and its cursor once the ttl is over.
import type { Lease, Leases } from "bucket-lease";

// Your application's own.
declare function importBatch(cursor: number, signal: AbortSignal): Promise<{ cursor: number; done: boolean }>;
declare const queue: { send(ticket: string): Promise<void> };

async function step(lease: Lease<number>) {
  const { cursor, done } = await importBatch(lease.value ?? 0, lease.signal);
  if (done) return void (await lease.release({ value: cursor }));
  await lease.setValue(cursor);
  await queue.send(await lease.handOff());
}

/** For the first invocation, and for a cron trigger that restarts a broken chain. */
export async function startBackfill(leases: Leases) {
  const lease = await leases.tryAcquire<number>("backfill", { ttl: "5 min" });
  if (lease) await step(lease);
}

/** For each ticket that the queue delivers. */
export async function continueBackfill(leases: Leases, ticket: string) {
  await step(await leases.resume<number>(ticket));
}
