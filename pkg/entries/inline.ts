// With the wasm inside the script, no bundler needs configuring and no file can go missing.

import { setRuntime } from "../driver/instance.js";
import base64 from "./bucket_lease.wasm.base64";

function decode(): Uint8Array<ArrayBuffer> {
  const { fromBase64 } = Uint8Array as { fromBase64?: (text: string) => Uint8Array<ArrayBuffer> };
  if (fromBase64) return fromBase64(base64);
  // Through globalThis, or some bundlers add a polyfill.
  if (globalThis.Buffer) return globalThis.Buffer.from(base64, "base64");
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let index = 0; index < text.length; index++) bytes[index] = text.charCodeAt(index);
  return bytes;
}

setRuntime({ load: () => new WebAssembly.Module(decode()), separateRequests: false, canWake: true });

export * from "../index.js";
