// A job that stops before its function's deadline, and goes on in the next invocation.
//
// A job that returns is finished, so to stop early this one saves its place and throws. The throw frees the key at once
// and counts as a failed attempt, so do not add `afterError: "fail"`. After a crash, the batch since the last
// `saveProgress` runs again. The function's timeout must be well above the margin, here a minute, or no batch starts.
import type { Leases } from "bucket-lease";

// Your application's own.
declare function importBatch(cursor: number, signal: AbortSignal): Promise<{ cursor: number; done: boolean }>;

class OutOfTime extends Error {}

/** Whether the import is complete. If not, invoke the function again. */
export async function importFile(leases: Leases, file: string, context: { getRemainingTimeInMillis(): number }) {
  try {
    await leases.once(`import/${file}`, async (run) => {
      let cursor = Number(run.progress ?? 0);
      // Leave time for the slowest batch and two writes.
      while (context.getRemainingTimeInMillis() > 60_000) {
        const batch = await importBatch(cursor, run.signal);
        if (batch.done) return;
        cursor = batch.cursor;
        await run.saveProgress(cursor);
      }
      throw new OutOfTime();
    });
    return true;
  } catch (error) {
    if (error instanceof OutOfTime) return false;
    throw error;
  }
}
