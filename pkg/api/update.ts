// `update` and `take`. A `change` is run by whichever of the client's callers is leading.
import { abortSignal, duration, optional, options, required } from "../base/arguments.js";
import { hasCode, invalid } from "../base/errors.js";
import { AS_TEXT, type TakeInternals } from "../base/internal.js";
import { NO_VALUE, newValue, parseJson } from "../base/json.js";
import type { TakeOptions, UpdateOptions } from "../base/types.js";
import { failed, type Reply } from "../driver/backend.js";
import type { Caller } from "../driver/caller.js";
import { CALLER_THREW } from "../driver/effects.js";
import { run } from "../driver/operation.js";

export async function update(
  caller: Caller,
  name: string,
  given: UpdateOptions,
  change: (value: unknown) => unknown,
  parse: (text: string | null) => unknown = parseJson,
) {
  const known = options("update", given, "wait signal keep extend");
  const lifetime = { keep: duration(known.keep), extend: optional("extend", known.extend, "boolean") ?? true };
  const call = { update: { name: required("name", name, "string"), wait: duration(known.wait), ...lifetime } };
  required("change", change, "function");
  const signal = abortSignal(known.signal);
  caller.signal = signal;
  signal?.throwIfAborted();

  let last: { value: unknown } | { error: unknown } | undefined;
  function apply(old: string | null): Reply {
    try {
      const value = change(parse(old));
      if (value instanceof Promise) {
        value.catch(() => {});
        throw invalid("`change` must not be async. Do slow work first, or use `withLease`.");
      }
      if (value === undefined) {
        throw invalid("`change` returned nothing. Return the new value, or NO_VALUE to have none.");
      }
      last = { value: value === NO_VALUE ? undefined : value };
      return { answer: { changed: newValue("value", last.value, old) } };
    } catch (error) {
      last = { error };
      return failed("INVALID", CALLER_THREW);
    }
  }

  try {
    // An abort cannot reject at once: a change that is being written has to be reported as it turns out.
    const { changed } = await run<"changed">(caller, call, { change: apply, stopSignal: signal });
    if (changed && last && "value" in last) return last.value;
  } catch (error) {
    throw last && "error" in last && hasCode(error, "INVALID") && error.message === CALLER_THREW ? last.error : error;
  }
  throw signal?.reason;
}

export async function take<V>(
  caller: Caller,
  name: string,
  given?: TakeOptions & TakeInternals,
): Promise<V | undefined> {
  const known = options("take", given, "wait signal");
  let taken: unknown;
  const remove = (value: unknown) => {
    taken = value;
    return NO_VALUE;
  };
  await update(caller, name, known, remove, known[AS_TEXT] ? (text) => text ?? undefined : parseJson);
  return taken as V | undefined;
}
