// `erase` and `sweep`.
import type { Call } from "#core";
import { abortSignal, oneOf, optional, options, required } from "../base/arguments.js";
import { ON_PROGRESS, type SweepInternals } from "../base/internal.js";
import type { KindOption, SweepOptions, Swept } from "../base/types.js";
import type { Caller } from "../driver/caller.js";
import { type Result, run } from "../driver/operation.js";

export async function erase(caller: Caller, name: string, given?: KindOption): Promise<boolean> {
  const kind = oneOf("kind", options("erase", given, "kind").kind, ["lease", "once", "every", "lock"]) ?? null;
  const call = { erase: [required("name", name, "string"), kind === "lock" ? "lease" : kind] } satisfies Call;
  return (await run<"changed">(caller, call)).changed;
}

export async function sweep(caller: Caller, given?: SweepOptions & SweepInternals): Promise<Swept> {
  const known = options("sweep", given, "startsWith dryRun signal");
  const startsWith = optional("startsWith", known.startsWith, "string") ?? "";
  const dryRun = optional("dryRun", known.dryRun, "boolean") ?? false;
  const signal = abortSignal(known.signal);
  caller.signal = signal;
  let cursor: string | null = null;
  for (;;) {
    const page: Result<"swept"> = await run<"swept">(caller, { sweep: [startsWith, dryRun, cursor] }, { signal });
    known[ON_PROGRESS]?.(page.swept[0]);
    cursor = page.swept[1];
    if (cursor === null) return page.swept[0];
  }
}
