// What one `run` was asked to do.
import type { Leases, RunOptions } from "bucket-lease";
import type { LockMode } from "../../base/internal.js";
import type { SharedFlags } from "../connection.js";
import type { SignalForwarder } from "./signals.js";
import type { SuperviseOptions } from "./supervise.js";

export interface RunFlags
  extends SharedFlags,
    Pick<SuperviseOptions, "ttl" | "maxHold" | "grace" | "orphans">,
    Pick<RunOptions, "afterCrash" | "afterError" | "maxAttempts"> {
  wait?: number;
  fair?: true;
  shared?: true;
  exclusive?: true;
  label?: string;
  busyExitCode?: number;
  once?: true;
  every?: number;
  cron?: string;
  timeZone?: string;
  catchUp?: number;
  coalesce?: true;
  force?: true;
  at?: number;
  input?: { json: unknown };
  cooldown?: number;
  maxCooldown?: number;
}

/** undefined with neither flag. */
export const lockModeOf = ({ shared, exclusive }: RunFlags): LockMode | undefined =>
  (shared && "shared") ?? (exclusive && "exclusive");

export const isPeriodic = (flags: RunFlags) => flags.every !== undefined || flags.cron !== undefined || !!flags.force;

export interface Invocation {
  name: string;
  program: string[];
  flags: RunFlags;
  leases: Leases;
  nohup: boolean;
  signals: SignalForwarder;
}
