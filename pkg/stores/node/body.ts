// Reads a response's body within a limit, and undoes its Content-Encoding as `fetch` does.
import type { Readable, Transform } from "node:stream";
import type { Bytes, OnReceived } from "../../driver/backend.js";
import { loadZlib } from "./modules.js";

/** As in Node's `fetch`. Each costs a pass over the body. */
const MAX_ENCODINGS = 5;

type Zlib = Awaited<ReturnType<typeof loadZlib>> & { createZstdDecompress?: () => Transform };

/** Stops one chunk past `limit`, which is enough for the core to see that the body is too long. */
export function readUpTo(stream: Readable, limit: number, onReceived?: OnReceived): Promise<Bytes> {
  return new Promise((resolve, reject) => {
    const chunks: Uint8Array[] = [];
    let size = 0;
    stream.on("error", reject).on("end", () => resolve(join(chunks, size)));
    stream.on("data", (chunk: Uint8Array) => {
      chunks.push(chunk);
      size += chunk.length;
      onReceived?.(chunk.length);
      if (size <= limit) return;
      stream.destroy();
      resolve(join(chunks, size));
    });
  });
}

/** Not `Buffer.concat`: callers get these bytes, and a small Buffer shares its memory with others. */
function join(chunks: Uint8Array[], size: number): Bytes {
  const bytes = new Uint8Array(size);
  let at = 0;
  for (const chunk of chunks) {
    bytes.set(chunk, at);
    at += chunk.length;
  }
  return bytes;
}

export async function readDecoded(
  stream: Readable,
  encoding: string,
  limit: number,
  onReceived?: OnReceived,
): Promise<Bytes> {
  // Encoding can make a body a little longer.
  const encodedLimit = 2 * limit;
  let bytes = await readUpTo(stream, encodedLimit, onReceived);
  const zlib: Zlib = await loadZlib();
  const decoders = encoding.split(",").map((name) => decoderFor(zlib, name.trim().toLowerCase()));
  if (decoders.length > MAX_ENCODINGS) throw new Error("the reply has too many encodings");
  if (!decoders.every((decoder) => decoder !== undefined)) return bytes;
  for (const decoder of decoders.reverse()) {
    if (bytes.length === 0 || bytes.length > encodedLimit) break;
    bytes = await readUpTo(decoder(bytes).end(bytes), encodedLimit);
  }
  return bytes;
}

function decoderFor(zlib: Zlib, name: string): ((bytes: Bytes) => Transform) | undefined {
  // Like `fetch`, these accept a stream that lacks its ending.
  const lenient = { finishFlush: zlib.constants.Z_SYNC_FLUSH };
  const { createZstdDecompress } = zlib;
  switch (name) {
    case "gzip":
    case "x-gzip":
      return () => zlib.createGunzip(lenient);
    case "deflate":
      // Servers send it with and without zlib's header, whose first byte ends in 8.
      return ([first = 0]) => ((first & 0x0f) === 8 ? zlib.createInflate(lenient) : zlib.createInflateRaw(lenient));
    case "br":
      return () => zlib.createBrotliDecompress({ finishFlush: zlib.constants.BROTLI_OPERATION_FLUSH });
    case "zstd":
      return createZstdDecompress && (() => createZstdDecompress());
    default:
      return undefined;
  }
}
