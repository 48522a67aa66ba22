// Reads a body as it arrives, so that the core can tell a slow transfer from one that has stalled.
import type { Bytes, OnReceived } from "../driver/backend.js";

/** A body up to this long is over too soon to show progress, and costs less to read in one call. */
export const SHORT_BODY_BYTES = 32 * 1024;

/**
 * Stops one chunk past `limit`, which is enough for the core to see that the body is too long. A body of the `expected`
 * length is in memory only once.
 */
export async function readUpTo(
  stream: ReadableStream<Uint8Array> | null,
  limit: number,
  expected: number,
  onReceived?: OnReceived,
): Promise<Bytes> {
  const reader = stream?.getReader();
  let bytes = new Uint8Array(expected);
  let size = 0;
  while (reader && size <= limit) {
    const { done, value } = await reader.read();
    if (done) break;
    if (size + value.length > bytes.length) {
      const earlier = bytes;
      bytes = new Uint8Array(Math.max(size + value.length, Math.min(2 * size, limit)));
      bytes.set(earlier);
    }
    bytes.set(value, size);
    size += value.length;
    onReceived?.(value.length);
  }
  if (size > limit) await reader?.cancel();
  return size === bytes.length ? bytes : bytes.slice(0, size);
}
