import { invalid, quoted } from "./errors.js";
import { roundedNumbers } from "./numbers.js";

/** What `update`'s function returns to remove the value, or to leave it absent. */
export const NO_VALUE: unique symbol = Symbol.for("bucket-lease.NO_VALUE");

const MAX_BYTES = 256 * 1024;
/** For a holder's `info` and a job's `input`. */
export const MAX_NOTE_BYTES = 16 * 1024;
/** Below the depth that Rust readers of the same record accept. A cycle ends here too. */
const MAX_DEPTH = 100;

/**
 * A copy of `value` that JSON carries unchanged, or INVALID. A property that is undefined is left out, as it reads back
 * the same. Messages name the place and the type, never the content.
 *
 * `stored` is the text that `value` may have been made from. A number that was rounded in parsing it is refused.
 */
export function exactJson(what: string, value: unknown, stored?: string | null, maxBytes = MAX_BYTES): unknown {
  const rounded = roundedNumbers(stored);
  let leastBytes = 0;
  const path: (string | number)[] = [];

  const place = () => (path.length > 0 ? ` at ${quoted(path.slice(0, 8).join("."))}` : "");

  function refuse(problem: string): never {
    throw invalid(`The ${what} is not JSON: it has ${problem}${place()}. Convert it to plain data first.`);
  }

  function child(key: string | number, part: unknown): unknown {
    if (path.push(key) > MAX_DEPTH) refuse(`a cycle, or more than ${MAX_DEPTH} levels,`);
    const copied = copy(part);
    path.pop();
    return copied;
  }

  function copy(part: unknown): unknown {
    // The core checks the exact size. This stops early on something vast.
    leastBytes += typeof part === "string" ? part.length + 2 : 1;
    if (leastBytes > maxBytes) {
      throw invalid(
        `The ${what} is over the limit of ${maxBytes / 1024} KiB of JSON. Put the data in an object and keep its key here.`,
      );
    }
    if (part === null || typeof part === "string" || typeof part === "boolean") return part;
    if (typeof part === "number" && rounded.has(part)) {
      throw invalid(
        `The ${what} has a number${place()} that JavaScript rounded when it read the stored value, and writing it ` +
          "back would change it. Have the program that stored it use a string, or leave it out.",
      );
    }
    if (typeof part === "number") return Number.isFinite(part) ? part : refuse(`${part}`);
    if (part === NO_VALUE) {
      throw invalid("NO_VALUE can only be all that `update`'s function returns. A holder calls `setValue(undefined)`.");
    }
    if (typeof part !== "object") return refuse(part === undefined ? "undefined" : `a ${typeof part}`);
    if (Array.isArray(part)) return Array.from(part, (item, index) => child(index, item));
    // By depth rather than identity, so that plain objects from another realm pass.
    const prototype = Object.getPrototypeOf(part);
    if (prototype !== null && Object.getPrototypeOf(prototype) !== null) {
      refuse(`an instance of ${quoted(String(prototype.constructor?.name))}`);
    }
    const members = Object.entries(part).filter(([, member]) => member !== undefined);
    for (const [key] of members) leastBytes += key.length;
    return Object.fromEntries(members.map(([key, member]) => [key, child(key, member)]));
  }

  return value === undefined ? value : copy(value);
}

/** A value as the core takes it. Undefined removes the stored one, whose text is `stored`. */
export function newValue(what: string, value: unknown, stored: string | null): "remove" | { set: unknown } {
  return value === undefined ? "remove" : { set: exactJson(what, value, stored) };
}

export const newValueIfGiven = (value: unknown, stored: string | null) =>
  value === undefined ? ("keep" as const) : newValue("value", value, stored);

export function parseJson<T>(text: string | null | undefined): T | undefined {
  return text ? JSON.parse(text) : undefined;
}
