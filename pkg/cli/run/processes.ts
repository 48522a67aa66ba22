// The machine's process table.
import { execFileSync } from "node:child_process";
import { closeSync, existsSync, openSync, readdirSync, readFileSync } from "node:fs";

export interface Process {
  pid: number;
  parent: number;
  group: number;
  /** The group to which its terminal sends Ctrl-C. */
  foregroundGroup: number;
  /** Distinguishes it from a later process with the same pid. On Linux, it also orders processes. */
  started: number;
}

const HAS_PROC = existsSync("/proc/self/stat");

function readProc(pid: number | string, file: string): string {
  try {
    return readFileSync(`/proc/${pid}/${file}`, "latin1");
  } catch {
    // It has just ended, or is another user's.
    return "";
  }
}

function fromProc(): Process[] {
  return readdirSync("/proc").flatMap((pid) => {
    const stat = /^\d+$/.test(pid) ? readProc(pid, "stat") : "";
    // The program's name comes before these, in brackets, and may contain anything.
    const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
    const field = (at: number) => Number(fields[at]);
    // A process whose main thread has ended looks dead while its other threads work on.
    if (!stat || (/[ZX]/.test(fields[0] ?? "") && field(17) <= 1)) return [];
    return { pid: Number(pid), parent: field(1), group: field(2), foregroundGroup: field(5), started: field(19) };
  });
}

function fromPs(): Process[] {
  const columns = ["pid", "ppid", "pgid", "tpgid", "stat", "lstart"].flatMap((name) => ["-o", `${name}=`]);
  const env = { ...process.env, LC_ALL: "C" };
  const lines = execFileSync("ps", ["-A", ...columns], { encoding: "utf8", env, stdio: "pipe" }).split("\n");
  return lines.flatMap((line) => {
    const fields = line.trim().split(/\s+/);
    const field = (at: number) => Number(fields[at]);
    if (!fields[4] || fields[4].startsWith("Z")) return [];
    const started = Date.parse(fields.slice(5).join(" ")) || 0;
    return { pid: field(0), parent: field(1), group: field(2), foregroundGroup: field(3), started };
  });
}

/** Empty where the table cannot be read. Those that have ended and wait to be reaped are left out. */
export function livingProcesses(): Process[] {
  try {
    if (process.platform === "win32") return [];
    return HAS_PROC ? fromProc() : fromPs();
  } catch {
    return [];
  }
}

/** Whether it was started with this variable. Always false except on Linux. */
export const hasVariable = ({ pid }: Process, variable: string): boolean =>
  HAS_PROC && readProc(pid, "environ").includes(`${variable}=`);

/** Always false except on Linux, where SIGHUP is the mask's lowest bit. */
export const ignoresHangUp = (pid: number): boolean => /^SigIgn:.*[13579bdf]$/m.test(readProc(pid, "status"));

/** Whether this process has a controlling terminal. */
export function hasTerminal(): boolean {
  try {
    closeSync(openSync("/dev/tty", "r"));
    return true;
  } catch {
    return false;
  }
}
