// What a custom store's methods gave or threw, checked before the core believes it.
import { headers } from "../base/arguments.js";
import { quoted } from "../base/errors.js";
import { LeaseError } from "../base/lease-error.js";
import type { Reply } from "../driver/backend.js";

const MAX_TEXT_LENGTH = 1024;
/** Every date since 2001 is above this, in milliseconds since the epoch, and every age is below it. */
const LEAST_DATE_MS = 1e12;
const LASTING: LeaseError["code"][] = ["DENIED", "MISCONFIGURED", "UNSAFE_STORE", "INVALID"];

type Fields = Record<string, unknown>;

/** Names only the type of what was given, which may be a user's data. */
function wrong(method: string, what: string, given: unknown, wanted: string): LeaseError {
  const type = given === undefined || given === null ? `${given}` : `an unusable ${typeof given}`;
  return new LeaseError("MISCONFIGURED", `The store's \`${method}\` gave ${type} as ${what}. Give ${wanted}.`);
}

function text(method: string, what: string, given: unknown, orElse = ""): string {
  if (typeof given === "string" && given && given.length <= MAX_TEXT_LENGTH && !/\p{Cs}/u.test(given)) return given;
  throw wrong(method, what, given, `a string of 1 to 1,024 characters${orElse}`);
}

/** The body is a copy, since the store may use its buffer again. */
export function checkedObject(given: unknown, holdsObjects: boolean) {
  if (given === null) return null;
  if (typeof given !== "object")
    throw wrong("get", "its result", given, "{ body, version }, or null for an absent key");
  const { body, version, ageMs = null, headers: stored } = given as Fields;
  if (Object.prototype.toString.call(body) !== "[object Uint8Array]")
    throw wrong("get", "`body`", body, "a Uint8Array");
  // A date would make every lease look long dead.
  if (ageMs !== null && !(typeof ageMs === "number" && ageMs < LEAST_DATE_MS)) {
    throw wrong("get", "`ageMs`", ageMs, "the number of milliseconds since the last write, which is not its date");
  }
  if (holdsObjects && !stored) throw wrong("get", "`headers`", stored, "those that `put` was given");
  return {
    body: new Uint8Array(body as Uint8Array),
    version: text("get", "`version`", version),
    ageMs: ageMs === null ? undefined : Math.max(0, Math.floor(ageMs)),
    headers: holdsObjects ? headers(stored as Fields) : undefined,
  };
}

export function checkedVersion(given: unknown): string | null {
  return given === null ? null : text("put", "the new version", given, ", or null if the condition failed");
}

export function checkedEntry(given: unknown, holdsObjects: boolean): { key: string; size: number } {
  const { key, size } = (typeof given === "object" && given ? given : { key: given }) as Fields;
  const hasSize = Number.isSafeInteger(size) && Number(size) >= 0;
  if (holdsObjects && !hasSize) throw wrong("list", "a size", size, "{ key, size } for each key");
  return { key: text("list", "a key", key), size: hasSize ? Number(size) : 0 };
}

export function checkedTime(given: unknown): number {
  if (typeof given === "number" && given >= LEAST_DATE_MS && given < 100 * LEAST_DATE_MS) return Math.floor(given);
  throw wrong("now", "the time", given, "the number of milliseconds since the epoch");
}

/** A URL can hold a password or a signature. */
export function failureOf(error: unknown, method: string): Reply {
  const { message = error } = (error ?? {}) as Fields;
  const why = typeof message === "string" ? message.slice(0, MAX_TEXT_LENGTH).replace(/\w+:\/\/\S+/g, "[URL]") : "";
  if (error instanceof LeaseError && LASTING.includes(error.code)) {
    return { answer: { lasting: { code: error.code, message: why.replace(/[\p{Cc}\p{Cs}]/gu, "?") } } };
  }
  return { answer: { threw: `the store's \`${method}\` threw${why && ` ${quoted(why)}`}` } };
}
