// Running a leader's code between the core's campaign and its resignation.
import type { LeadEnd } from "#core";
import { abortSignal, options, required } from "../base/arguments.js";
import { hasCode, hostFailed, invalid } from "../base/errors.js";
import { LeaseError } from "../base/lease-error.js";
import type { ElectOptions, Lease } from "../base/types.js";
import type { Caller } from "../driver/caller.js";
import { hold } from "./acquire.js";
import type { Holding } from "./holding.js";
import { HeldLease } from "./lease.js";

/** Before campaigning again after a trap. The core outlasts every other fault by itself. */
const RECOVERY_MS = 1_000;

function describe(error: unknown, { view, signal }: Holding): LeadEnd {
  if (error instanceof LeaseError && error.lease === view.name) return { leaseError: error.code };
  return error === signal.reason || (error as Error | undefined)?.name === "AbortError" ? "failed" : "otherError";
}

export async function elect<V>(caller: Caller, name: string, given: ElectOptions, lead: (lease: Lease<V>) => unknown) {
  const known = options("elect", given, "ttl info signal");
  const signal = abortSignal(known.signal);
  if (!signal) throw invalid("`elect` needs a `signal`, which is how the campaign is ended.");
  required("lead", lead, "function");
  for (let resigned = false; !signal.aborted; resigned = true) {
    let holding: Holding;
    try {
      holding = await hold(caller, { recipe: { campaign: { resigned } }, names: [name], options: known, scoped: true });
    } catch (error) {
      if (signal.aborted) return;
      if (!hasCode(error, "UNAVAILABLE")) throw error;
      await new Promise<void>((resolve, reject) => caller.timers.after(RECOVERY_MS, resolve, reject)).catch((cause) => {
        throw hostFailed(cause);
      });
      continue;
    }
    let thrown: { error: unknown } | undefined;
    try {
      await lead(new HeldLease(holding));
    } catch (error) {
      thrown = { error };
    }
    const resign = {
      end: thrown ? describe(thrown.error, holding) : "returned",
      interrupted: holding.signal.aborted,
    } as const;
    const next = await holding.end<"afterTerm">({ resign }).catch(() => undefined);
    if (thrown && next?.afterTerm !== "campaign") throw thrown.error;
  }
}
