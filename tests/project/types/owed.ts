import type { LeaseError, LeaseStatus, Leases, TaskOptions } from "bucket-lease";
import { typeOf } from "./expect.js";

declare const leases: Leases;
declare const error: LeaseError;

const retries: TaskOptions = { maxAttempts: 3, cooldown: { first: "1s", max: 60_000 } };
await leases.once("k", { ...retries, input: { id: 1 } }, () => 1);
await leases.every("job", "1h", { ...retries, force: true }, () => 1);
await leases.refresh("n", { ...retries, fresh: () => true }, () => 1);
typeOf(await leases.coalesce("n", retries, ({ step }) => step("build", () => 1))).is<{ runs: number }>(true);
typeOf(await leases.coalesce("n", () => new Date())).is<{ runs: number }>(true);
typeOf(error.retryAt).is<Date | undefined>(true);

for await (const status of leases.unfinished({ startsWith: "order/" })) {
  typeOf(status).is<LeaseStatus>(true);
  typeOf(status.input).is<unknown>(true);
  typeOf(status.steps).is<string[] | undefined>(true);
  typeOf(status.abandoned).is<boolean | undefined>(true);
  typeOf(status.retryAt).is<Date | undefined>(true);
  typeOf(status.schedule).is<{ text: string; timeZone?: string; next: Date; overdue: boolean } | undefined>(true);
  for (const run of status.runs) {
    typeOf(run.label).is<string>(true);
    typeOf(run.error).is<{ name: string; code?: string; message: string } | undefined>(true);
  }
}

// @ts-expect-error a cooldown that grows has both ends
await leases.once("k", { cooldown: { first: "1s" } }, () => 1);
// @ts-expect-error only once takes an input
await leases.every("job", "1h", { input: 1 }, () => 1);
// @ts-expect-error only every can be forced
await leases.once("k", { force: true }, () => 1);
// @ts-expect-error coalesce never waits
await leases.coalesce("n", { wait: "1s" }, () => {});
