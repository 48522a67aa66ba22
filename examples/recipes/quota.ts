// An hourly quota for each user.
//
// A function that throws fails only its own call, so a refusal writes nothing. Treat any error as a refusal too. A crash
// or OUTCOME_UNKNOWN can then waste some of the quota, but never exceed it.
import type { Leases } from "bucket-lease";

type Usage = { hour: number; used: number };
class OverQuota extends Error {}

/** Whether `user` may spend `amount` of this hour's `limit`. If so, it is spent. */
export async function spend(leases: Leases, user: string, amount: number, limit: number) {
  if (!(amount >= 0)) throw new RangeError("The amount must be 0 or more.");
  const hour = Math.floor(Date.now() / 3_600_000);
  try {
    await leases.update<Usage>(`quota/${user}`, (old) => {
      // A caller whose clock is behind must not reopen an earlier hour.
      const usage = old && old.hour >= hour ? old : { hour, used: 0 };
      if (usage.used + amount > limit) throw new OverQuota();
      return { hour: usage.hour, used: usage.used + amount };
    });
    return true;
  } catch (error) {
    if (error instanceof OverQuota) return false;
    throw error;
  }
}
