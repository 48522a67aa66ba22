// The kinds of option that commands declare. Each checks its value as it is parsed.
import { memory, type Store } from "bucket-lease";
import { Option } from "commander";
import { type DurationParser, PARSE_DURATION } from "../base/internal.js";
import { roundedNumbers } from "../base/numbers.js";
import { messageOf, usageError } from "./exit.js";
import { quote } from "./output.js";

/** Collects its values, in order. Any other option that takes a value may be given only once. */
export class RepeatableOption<Value = string> extends Option {
  constructor(flags: string, description: string, parse?: (text: string) => Value) {
    super(flags, `${description} May be repeated.`);
    this.argParser((text, earlier: unknown[] = []) => [...earlier, parse ? parse(text) : text]);
  }
}

export function integerOption(flags: string, description: string, min: number, max: number): Option {
  const option = new Option(flags, description);
  return option.argParser((text) => {
    if (/^\d+$/.test(text) && Number(text) >= min && Number(text) <= max) return Number(text);
    throw usageError(`${option.long} takes a whole number from ${min} to ${max}, not ${quote(text)}.`);
  });
}

/** In milliseconds. A bare number is seconds to flock and milliseconds to the library, so it needs `allowBare`. */
export function parseDuration(
  name: string | undefined,
  given: string,
  { allowForever = false, allowBare = false, likelyUnit = "seconds", advice = "" } = {},
): number {
  const text = given.trim().replace(/^\d*\.?\d+$/, allowBare ? "0$&s" : "$&");
  if (text === "0") return 0;
  if (text === "forever" && allowForever) return Number.POSITIVE_INFINITY;
  if (/^\d*\.?\d+$/.test(text)) {
    const setting = name?.startsWith("-") ? `${name} ` : `${name}=`;
    throw usageError(`${name} needs a unit. For ${likelyUnit}, write ${setting}${Number(text)}${likelyUnit[0]}.`);
  }
  try {
    return (memory() as Store as Store & DurationParser)[PARSE_DURATION](text);
  } catch {
    throw usageError(`${name} takes a duration such as 500ms, 30s, 5m, 1h30m or 7d, not ${quote(text)}.${advice}`);
  }
}

export function durationOption(flags: string, description: string, rules?: Parameters<typeof parseDuration>[2]) {
  const option = new Option(flags, description);
  return option.argParser((given) => parseDuration(option.long ?? option.short, given, rules));
}

/** `what` starts a sentence. No message repeats the text, which may be a secret. */
export function parseJsonArgument(what: string, text: string): NonNullable<unknown> | null {
  let value: NonNullable<unknown> | null;
  try {
    value = JSON.parse(text.trim());
  } catch (error) {
    const place = messageOf(error).match(/ at position \d+(?=$| \(line)/)?.[0] ?? "";
    throw usageError(
      `${what} is ${text.trim() ? `not JSON${place}` : "empty"}. JSON has no comments, trailing commas or NaN, and its ` +
        `text needs double quotes that the shell leaves on, as in '"text"' or '{"a": 1}'.`,
    );
  }
  if (roundedNumbers(text).size === 0) return value;
  throw usageError(`${what} has a number that would be rounded. Give it as a string.`);
}

/** A date alone, or a time with no zone, could mean another period than the one that was meant. */
export function parseTime(name: string, given: string): number {
  const text = given
    .trim()
    .toUpperCase()
    .replace(/ ?UTC$/, "Z");
  const [, day] = text.match(/^(\d{4}-\d\d-\d\d)[T ]\d\d:\d\d(:\d\d(\.\d+)?)? ?(Z|[+-]\d\d:?\d\d)$/) ?? [];
  const ms = Date.parse(text.replace(/^(.{10}) /, "$1T").replace(" ", ""));
  // `Date` would take the 30th of February for a day in March.
  if (day && ms >= 0 && new Date(day).toJSON()?.startsWith(day)) return ms;
  throw usageError(`${name} takes a date, a time and a zone, such as 2026-03-01T05:00Z, not ${quote(given)}.`);
}
