// What a short-lived function does with a lease. The same code runs in Node over S3, and in workerd over an R2 binding.
// `open(meter)` gives a store that reports each request to `meter`, and refuses it if that returns false.
import { Leases } from "bucket-lease";

/** After `allowance` requests nothing more reaches the store, as if the process had died there. */
async function metered(open, allowance = Infinity, work) {
  const requests = [];
  let cutOff = false;
  let limited = false;
  const meter = (request) => {
    cutOff ||= limited && requests.length >= allowance;
    return !cutOff && requests.push(request) > 0;
  };
  const startCounting = () => {
    requests.length = 0;
    limited = true;
  };
  const outcome = await work(new Leases({ store: open(meter), timeout: "60s" }), startCounting).then(
    (result) => ({ result }),
    ({ code, message, committed }) => ({ error: { code, message, committed } }),
  );
  return { ...outcome, requests, cutOff };
}

const withBytes = (change) => (Array.isArray(change.body) ? { ...change, body: Uint8Array.from(change.body) } : change);

export const calls = {
  /** Counts the commit's own requests. A holder that was cut off keeps the lease. */
  commit: (open, { name, changes, value, ttl = "10 min", allowance }) =>
    metered(open, allowance, async (leases, startCounting) => {
      const lease = await leases.acquire(name, { ttl, autoRenew: false, wait: "60s" });
      startCounting();
      await lease.commit(changes.map(withBytes), { value });
      await lease.release().catch(() => {});
    }),

  /** Takes the lease and keeps it, so that what follows sees the bucket as a new holder does. */
  acquire: (open, { name, allowance }) =>
    metered(open, allowance, async (leases, startCounting) => {
      startCounting();
      const { value, previous } = await leases.acquire(name, { ttl: "10 min", autoRenew: false, wait: "60s" });
      return { value, previous };
    }),

  revoke: (open, { name }) => metered(open, Infinity, (leases) => leases.revoke(name)),
};
