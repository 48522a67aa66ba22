import type { Run } from "bucket-lease";
import { HttpError } from "./http.js";
import { leases } from "./leases.js";

type Order = { id: string };

const retries = { maxAttempts: 8, cooldown: { first: "1 min", max: "1h" } };

const placeOrder = (order: Order) =>
  leases.once(`order/${order.id}`, { input: order, ...retries }, (run) => processOrder(order, run));

/** Your work goes here. A step that was stored is not repeated, and one that was cut short is. */
async function processOrder({ id }: Order, { step }: Run) {
  const receipt = await step("charge", () => crypto.randomUUID());
  await step("file", () => leases.objects.update(`receipts/${receipt}`, () => id));
  return { receipt };
}

export async function receiveOrder(request: Request) {
  const id = request.headers.get("idempotency-key");
  if (!id) throw new HttpError(400, "Send the order's id in an Idempotency-Key header.");
  return (await placeOrder({ id })).result;
}

/** Goes on with the orders that threw or crashed, though nobody sends them again. */
export async function finishOrders() {
  for await (const { input, abandoned, retryAt } of leases.unfinished({ startsWith: "order/" })) {
    if (!abandoned && !retryAt) await placeOrder(input as Order).catch(console.error);
  }
}
