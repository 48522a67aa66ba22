// Checks that only JavaScript needs. Ranges and formats are the core's to check.
import { invalid, quoted } from "./errors.js";
import type { Body, Limits, ObjectHeaders } from "./types.js";

const MAX_BODY_BYTES = 64 * 1024 * 1024;
/** Above every limit that the core has for text. Keeps a huge string out of wasm memory, which never shrinks. */
const MAX_TEXT_LENGTH = 300 * 1024;

interface Types {
  string: string;
  boolean: boolean;
  function: (...parameters: never[]) => unknown;
}

function describe(value: unknown): string {
  return value === null ? "null" : Array.isArray(value) ? "an array" : typeof value;
}

export function required<T>(what: string, value: T, type: keyof Types): NonNullable<T> {
  if (typeof value !== type) throw invalid(`\`${what}\` must be a ${type}, not ${describe(value)}.`);
  if (typeof value === "string" && value.length > MAX_TEXT_LENGTH) {
    throw invalid(`\`${what}\` is far too long, at ${value.length} characters. Pass a hash of it instead.`);
  }
  if (typeof value === "string" && /\p{Cs}/u.test(value)) {
    throw invalid(`\`${what}\` must be a string of well-formed Unicode.`);
  }
  return value as NonNullable<T>;
}

export function oneOf<T extends string | undefined>(what: string, value: T, choices: readonly NonNullable<T>[]): T {
  if (value === undefined || choices.includes(value)) return value;
  throw invalid(`\`${what}\` must be ${choices.map(quoted).join(" or ")}.`);
}

export function optional<T>(what: string, value: T, type: keyof Types): T {
  return value === undefined ? value : required(what, value, type);
}

/** Refuses unknown names: a misspelt `ttl` or `afterCrash` would otherwise change what is promised, unnoticed. */
export function options<T extends object>(what: string, given: T | undefined, known: string): Partial<T> {
  if (given === undefined) return {};
  if (typeof given === "function") throw invalid(`${what} takes its options before any function. Pass {} for none.`);
  return fields(what, given, known, `The options of ${what}`);
}

/** The same for an object that is an argument or an option itself. `what` starts a sentence. */
export function fields<T extends object>(what: string, given: T | undefined, known: string, whole = what): Partial<T> {
  if (given === undefined) return {};
  if (describe(given) !== "object") throw invalid(`${whole} must be an object, not ${describe(given)}.`);
  const tag = Object.prototype.toString.call(given).slice(8, -1);
  if (tag !== "Object") throw invalid(`${whole} must be a plain object, not this ${quoted(tag)}.`);
  const names = known.split(" ");
  for (const [name, value] of Object.entries(given)) {
    if (value !== undefined && !names.includes(name)) {
      throw invalid(`${what} has no option ${quoted(name)}. It takes ${names.join(", ")}.`);
    }
  }
  return given;
}

/** As text, for the core to read or to refuse. */
export function duration(value: unknown): string | undefined {
  if (typeof value === "number")
    return value >= 0 ? `${Math.min(Math.round(value), Number.MAX_SAFE_INTEGER)}ms` : `${value}`;
  if (typeof value === "string")
    return (value.length > 100 ? `${value.slice(0, 100)}…` : value).replace(/\p{Cs}/gu, "?");
  return value === undefined ? value : typeof value === "boolean" ? `${value}` : describe(value);
}

export function abortSignal(value: AbortSignal | undefined): AbortSignal | undefined {
  if (value === undefined || typeof value?.addEventListener === "function") return value;
  throw invalid("`signal` must be an AbortSignal, such as `controller.signal`.");
}

export function limits(given: Limits | undefined): Limits {
  const known = fields("`limits`", given, "requests bytes uploads");
  for (const [name, value] of Object.entries(known)) {
    if (value === undefined || (Number.isSafeInteger(value) && value >= 1)) continue;
    throw invalid(`\`limits.${name}\` must be a whole number, 1 or more.`);
  }
  return { ...known };
}

export const HEADER_NAMES = "contentType cacheControl contentEncoding contentDisposition metadata";

export function headers(given: ObjectHeaders | undefined): ObjectHeaders | undefined {
  if (given === undefined) return given;
  const { metadata, ...standard } = fields("An object", given, HEADER_NAMES, "An object's options");
  for (const [name, value] of Object.entries(standard)) optional(name, value, "string");
  return { ...standard, metadata: strings("metadata", metadata) };
}

export function strings(what: string, given: Record<string, string> | undefined): Record<string, string> | undefined {
  if (given === undefined) return given;
  // A Map or Headers would pass as an empty object.
  if (describe(given) !== "object" || Symbol.iterator in given) throw invalid(`\`${what}\` must be a plain object.`);
  return Object.fromEntries(
    Object.entries(given).map(([name, value]) => [
      required(what, name, "string"),
      required(`${what}[${quoted(name)}]`, value, "string"),
    ]),
  );
}

/** A copy, since the caller may reuse its buffer while this one is on its way. */
export async function bytes(body: Body): Promise<Uint8Array<ArrayBuffer>> {
  const source = typeof body === "string" ? new TextEncoder().encode(body) : body;
  const tag = Object.prototype.toString.call(source);
  const isBlob = tag === "[object Blob]" || tag === "[object File]";
  if (!isBlob && tag !== "[object ArrayBuffer]" && !ArrayBuffer.isView(source)) {
    throw invalid(`A body must be a string, a Uint8Array, an ArrayBuffer or a Blob, not ${quoted(tag.slice(8, -1))}.`);
  }
  const size = isBlob ? (source as Blob).size : (source as ArrayBuffer).byteLength;
  if (size > MAX_BODY_BYTES) throw invalid(`A body is ${size} bytes, and the limit is 64 MiB. Split it.`);
  if (isBlob) return new Uint8Array(await (source as Blob).arrayBuffer());
  if (typeof body === "string") return source as Uint8Array<ArrayBuffer>;
  if (ArrayBuffer.isView(source)) return new Uint8Array(source.buffer, source.byteOffset, size).slice();
  return new Uint8Array(source as ArrayBuffer).slice();
}
