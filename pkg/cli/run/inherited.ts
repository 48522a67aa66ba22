// What this process was started with that Node hides, and that flock would pass on to the command.
import { fstatSync, lstatSync, readdirSync, readlinkSync } from "node:fs";
import { basename } from "node:path";
import { isatty } from "node:tty";
import { hasTerminal, ignoresHangUp } from "./processes.js";

const LINUX = process.platform === "linux";
/** Node marks only the first 16, and those that follow with no gap, to be closed. The rest pass by themselves. */
const MAX_DESCRIPTOR = 255;

/** By descriptor: on Linux what it leads to, and elsewhere whether it is a file. Empty if they cannot be read. */
function descriptorsOf(pid: number | "self"): Map<number, string> {
  const [folder, found] = [LINUX ? `/proc/${pid}/fd` : "/dev/fd", new Map<number, string>()];
  const orNothing = <T>(read: () => T): T | undefined => {
    try {
      return read();
    } catch {
      // It has been closed, or is another user's.
      return undefined;
    }
  };
  for (const fd of orNothing(() => readdirSync(folder).map(Number)) ?? []) {
    const target = orNothing(() => (LINUX ? readlinkSync(`${folder}/${fd}`) : fstatSync(fd).isFile() && "file"));
    if (target) found.set(fd, target);
  }
  return found;
}

/** Node's own are event queues, and pipes of which it has both ends. A parent such as make can pass both ends too. */
function inheritedDescriptors(): number[] {
  const open = [...descriptorsOf("self")].filter(([fd]) => fd > 2 && fd <= MAX_DESCRIPTOR);
  const parents = new Set(descriptorsOf(process.ppid).values());
  // A link's mode tells which end it is.
  const endOf = (fd: number) => lstatSync(`/proc/self/fd/${fd}`).mode;
  const isOwnPipe = (fd: number, target: string) =>
    target.startsWith("pipe:") &&
    !parents.has(target) &&
    open.some(([other, otherTarget]) => otherTarget === target && endOf(other) !== endOf(fd));
  return open.filter(([fd, target]) => !target.startsWith("anon_inode:") && !isOwnPipe(fd, target)).map(([fd]) => fd);
}

/** Read as the program loads, before it has opened anything. */
const DESCRIPTORS = inheritedDescriptors();

/** For `spawn`. */
export const inheritedStdio = () =>
  Array.from({ length: Math.max(2, ...DESCRIPTORS) + 1 }, (_, fd) =>
    fd <= 2 ? "inherit" : DESCRIPTORS.includes(fd) ? fd : "ignore",
  );

/** Node undoes an ignored SIGHUP before any script runs, so this goes by the other marks that nohup leaves. */
export function isUnderNohup(): boolean {
  if (process.platform === "win32" || isatty(1) || isatty(2)) return false;
  // A terminal can hang up, and nohup has taken the streams off it. The BSDs' leaves the input.
  if (hasTerminal() && !(LINUX && isatty(0))) return true;
  // Most shells put the program that they start in `_`.
  return basename(process.env._ ?? "") === "nohup" || ignoresHangUp(process.ppid);
}
