// What `once` stores of a fingerprint.
import canonicalize from "canonicalize";
import { sha256 } from "#core";
import { hostFailed, invalid } from "../base/errors.js";
import { exactJson } from "../base/json.js";
import { inCore } from "../driver/presence.js";

function bytesOf(fingerprint: unknown): Uint8Array {
  if (ArrayBuffer.isView(fingerprint)) {
    return new Uint8Array(fingerprint.buffer, fingerprint.byteOffset, fingerprint.byteLength);
  }
  if (Object.prototype.toString.call(fingerprint) === "[object ArrayBuffer]") {
    return new Uint8Array(fingerprint as ArrayBuffer);
  }
  // Encoding would make all such strings alike.
  if (typeof fingerprint === "string" && /\p{Cs}/u.test(fingerprint)) {
    throw invalid("`fingerprint` must be a string of well-formed Unicode. Or pass its bytes.");
  }
  return new TextEncoder().encode(typeof fingerprint === "string" ? fingerprint : canonicalJson(fingerprint));
}

/** By RFC 8785, as in Rust. */
function canonicalJson(value: unknown): string | undefined {
  const json = exactJson("fingerprint", value, null, Number.POSITIVE_INFINITY);
  try {
    return canonicalize(json);
  } catch {
    throw invalid("The strings in `fingerprint` must be well-formed Unicode. Or pass its bytes.");
  }
}

export function digestOf(fingerprint: unknown): string | undefined {
  if (fingerprint === undefined) return undefined;
  const bytes = bytesOf(fingerprint);
  try {
    return inCore(() => sha256(bytes));
  } catch (cause) {
    throw hostFailed(cause);
  }
}
