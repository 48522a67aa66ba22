// Invoice numbers with no gaps.
//
// A counter will not do, because a caller can die between taking a number and storing the invoice. A commit does both
// in one step, and records which order got the number. So a second call for an order is always safe:
//
// - If the first died before its commit was accepted, no number was used, and the second takes the next one.
// - If it died after that, whoever acquires the lease next publishes its objects, and the second call finds them.
// - After OUTCOME_UNKNOWN it is one of those two, since the write in doubt cannot land once the lease is acquired again.
// - If it stalled and wakes after a takeover, its commit gets LOST.
//
// Never expire invoiced-orders/, and send the invoice only after the call returns. Invoices are issued one at a time.
// For more, commit several orders together, or keep several series under different names.
import type { Lease, Leases } from "bucket-lease";

/** Gives the order's invoice number. After any error or crash, call it again. */
export function issueInvoice(leases: Leases, order: { id: string; cents: number }) {
  const receipt = `invoiced-orders/${encodeURIComponent(order.id)}.txt`;
  return leases.withLease("invoices", { ttl: "5s", wait: "1 min" }, async (lease: Lease<number>) => {
    // Only under the lease, or two calls for one order could both find no receipt.
    const earlier = await leases.objects.read(receipt);
    if (earlier) return Number(new TextDecoder().decode(earlier.body));

    const number = (lease.value ?? 0) + 1;
    const invoice = { key: `invoices/${number}.json`, body: JSON.stringify({ number, order }) };
    await lease.commit([invoice, { key: receipt, body: `${number}`, last: true }], { value: number });
    return number;
  });
}
