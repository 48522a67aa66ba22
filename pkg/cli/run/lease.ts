// `run` under a lease, or as one of its readers: flock across machines.
import type { Lease } from "bucket-lease";
import { type LeaseInternals, RELEASE_UNUSED } from "../../base/internal.js";
import { messageOf } from "../exit.js";
import { locksOf } from "../locks.js";
import { printNotice } from "../output.js";
import { execute } from "./execute.js";
import { type Invocation, lockModeOf, type RunFlags } from "./invocation.js";
import { announceEnd, exitAs, exitCodeOf, exitIfBusy, lostBeforeRelease } from "./outcome.js";

/** False if someone else has had the lease. */
function release(lease: Lease, failed: boolean, flags: RunFlags): Promise<boolean> {
  return lease.release({ failed }).catch((error: unknown) => {
    printNotice(flags.json, `The lease was not released, and will expire. ${messageOf(error)}`, { event: "warning" });
    return true;
  });
}

function acquire({ name, flags, leases, signals }: Invocation): Promise<unknown> {
  const { ttl, wait, maxHold, fair } = flags;
  const [options, mode] = [{ ttl, wait, maxHold, signal: signals.waiting.signal }, lockModeOf(flags)];
  return mode ? locksOf(leases).acquire(name, { ...options, mode }) : leases.acquire(name, { ...options, fair });
}

export async function runUnderLease(invocation: Invocation): Promise<number> {
  const { flags, signals } = invocation;
  let lease: Lease & LeaseInternals;
  try {
    lease = (await acquire(invocation)) as typeof lease;
  } catch (error) {
    return signals.received ? exitAs(invocation, { signal: signals.received }) : exitIfBusy(invocation, error);
  }
  if (signals.received) {
    // The core warns of a release that fails, and with nothing run a lost lease does no harm.
    await lease[RELEASE_UNUSED]().catch(() => {});
    return exitAs(invocation, { signal: signals.received });
  }

  const { result, stopped, interrupted } = await execute(invocation, lease);
  const exitCode = exitCodeOf(result);
  const kept = await release(lease, exitCode !== 0 || (stopped ?? interrupted) !== undefined, flags);
  announceEnd(invocation, exitCode);
  if (stopped) throw stopped;
  if (!kept) throw lostBeforeRelease(invocation, exitCode);
  return exitAs(invocation, result);
}
