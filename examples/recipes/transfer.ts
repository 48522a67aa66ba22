// Money that moves between two accounts exactly once.
//
// Writes to two leases are not atomic. But a commit stores a lease's value and an object in one step, so each account
// changes together with a receipt, and a second call does only the half that has none. After a crash between the halves,
// the money is in neither account until that call. A caller that stalls and wakes after a takeover gets LOST.
//
// Something must make the second call, such as a queue that redelivers. A debit's receipt holds the whole transfer, so a
// job that looks for debits with no credit can make it too. Never expire transfers/. On S3 the keys need
// `bucket-lease policy --allow-write transfers/`.
import type { Lease, Leases } from "bucket-lease";

type Pair = [string, string];
type Transfer = { id: string; from: string; to: string; cents: number };

/** After any error or crash, call it again with the same transfer. The money moves once. */
export async function transfer(leases: Leases, { id, from, to, cents }: Transfer) {
  if (!Number.isSafeInteger(cents) || cents <= 0) throw new RangeError("The amount must be a whole number above 0.");
  const body = JSON.stringify({ id, from, to, cents });

  async function post(account: Lease<number>, half: string, change: number) {
    const key = `transfers/${encodeURIComponent(id)}.${half}.json`;
    const receipt = await leases.objects.read(key);
    if (receipt && new TextDecoder().decode(receipt.body) !== body) throw new Error("Another transfer has this id.");
    if (receipt) return;
    const balance = (account.value ?? 0) + change;
    if (balance < 0) throw new RangeError("The balance is too low.");
    await account.commit([{ key, body }], { value: balance });
  }

  const accounts: Pair = [`account/${from}`, `account/${to}`];
  await leases.withLeases<void, number, Pair>(accounts, { ttl: "10s", wait: "1 min" }, async ([payer, payee]) => {
    await post(payer, "debit", -cents);
    await post(payee, "credit", cents);
  });
}
