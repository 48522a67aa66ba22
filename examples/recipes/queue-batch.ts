// A batch from a queue that may deliver an event more than once.
//
// The key comes from the event, since a producer that sends it twice gets two message ids. With `wait`, a duplicate
// shares the first copy's result, or runs the job if that throws. A message that got BUSY is never acknowledged,
// because the run under way may yet fail.
import type { Leases } from "bucket-lease";

// Your application's own.
declare function fulfil(event: unknown): Promise<{ shipped: boolean }>;

type Message = { messageId: string; body: string };

/** Answers as an SQS handler with ReportBatchItemFailures does: with the messages to deliver again. */
export async function handleBatch(leases: Leases, messages: Message[]) {
  const outcomes = await Promise.allSettled(
    messages.map(async ({ body }) => {
      const event = JSON.parse(body);
      await leases.once(`event/${event.id}`, { wait: "20s" }, () => fulfil(event));
    }),
  );
  const failed = messages.filter((_, index) => outcomes[index]?.status === "rejected");
  return { batchItemFailures: failed.map(({ messageId }) => ({ itemIdentifier: messageId })) };
}
