// bucket-lease/conformance
import { type Duration, Leases, type Store } from "bucket-lease";
import { options } from "./base/arguments.js";
import { invalid } from "./base/errors.js";
import { CONFORMANCE, type LeasesInternals } from "./base/internal.js";

/** What a run of `conformance` found. */
export interface ConformanceReport {
  /** No check failed. */
  ok: boolean;
  /** The more basic come first. A later release may add some. */
  checks: {
    /** Its name, such as "racing creates". */
    check: string;
    /** It is skipped if it needs what the store does not offer: objects, or ages. */
    status: "ok" | "fail" | "skipped";
    /** What a check that failed saw. */
    message?: string;
  }[];
}

/**
 * Tests that a store does what the library relies on, in races and with lost replies too. It sends about 3,000 requests
 * under a fresh prefix, and deletes what it wrote.
 *
 * A pass is evidence and no proof. It cannot provoke a failover, a narrow race can escape it, and it runs in one process,
 * so it cannot see that a lock or a cache works only within one.
 */
export async function conformance(
  store: Store,
  settings?: {
    /** The folder in which it makes one of its own, up to 200 bytes. Default "bucket-lease-conformance/". */
    prefix?: string | undefined;
    /** The limit for one store operation with its retries. A whole check may take 30 times as long. Default 10 s. */
    timeout?: Duration | undefined;
    /** How many keys to write and list, up to 100,000. Make it more than a page of the store's. Default 1,010. */
    listedKeys?: number | undefined;
  },
): Promise<ConformanceReport> {
  const given = options("conformance", settings, "prefix timeout listedKeys");
  const { prefix = "bucket-lease-conformance/", timeout, listedKeys = null } = given;
  if (listedKeys !== null && !(Number.isInteger(listedKeys) && listedKeys >= 0)) {
    throw invalid("`listedKeys` must be a whole number, up to 100,000.");
  }
  const leases = new Leases({ store, prefix, timeout }) as Leases & LeasesInternals;
  const checks = await leases[CONFORMANCE](listedKeys);
  return { ok: checks.every(({ status }) => status !== "fail"), checks };
}
