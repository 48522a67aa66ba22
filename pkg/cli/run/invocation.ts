// What one `run` was asked to do.
import type { Leases, RunOptions } from "bucket-lease";
import type { LockMode } from "../../base/internal.js";
import type { SharedFlags } from "../connection.js";
import type { SignalForwarder } from "./signals.js";
import type { SuperviseOptions } from "./supervise.js";

export interface RunFlags
  extends SharedFlags,
    Pick<SuperviseOptions, "ttl" | "maxHold" | "grace" | "orphans">,
    Pick<RunOptions, "afterCrash" | "afterError"> {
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
}

/** undefined with neither flag. */
export const lockModeOf = ({ shared, exclusive }: RunFlags): LockMode | undefined =>
  (shared && "shared") ?? (exclusive && "exclusive");

export interface Invocation {
  name: string;
  program: string[];
  flags: RunFlags;
  leases: Leases;
  nohup: boolean;
  signals: SignalForwarder;
}
