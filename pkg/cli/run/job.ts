// A command and every process that it starts.
//
// Node can give a child a process group only with a session of its own, which takes away its terminal: no password
// prompts and no Ctrl-Z. So at a terminal the command stays in our group, and its processes are found by ancestry and
// by a variable that they inherit. That also finds those that leave a group.
import { type ChildProcess, spawn, spawnSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { inheritedStdio } from "./inherited.js";
import { hasTerminal, hasVariable, livingProcesses } from "./processes.js";

export type JobResult = { code: number } | { signal: NodeJS.Signals } | { error: NodeJS.ErrnoException };

const WINDOWS = process.platform === "win32";

function send(target: number, signal: NodeJS.Signals): void {
  try {
    process.kill(target, signal);
  } catch {
    // It has gone, or is another user's and can only be waited for.
  }
}

/** Starts a shell that kills the last pid written to it once its input closes, which happens if we are killed. */
function startGuard(): (target: number | "") => void {
  if (WINDOWS) return () => {};
  const script = 'while read -r line; do target=$line; done; [ -z "$target" ] || kill -s KILL -- "$target"';
  const guard = spawn("/bin/sh", ["-c", script], { detached: true, stdio: ["pipe", "ignore", "ignore"] });
  guard.on("error", () => {}).unref();
  guard.stdin?.on("error", () => {});
  return (target) => guard.stdin?.write(`${target}\n`);
}

export class Job {
  /** How the command itself ended, once it has. */
  result: JobResult | undefined;
  /** Aborts at that moment. */
  readonly endSignal: AbortSignal;
  readonly #child: ChildProcess;
  readonly #ownGroup = !WINDOWS && !hasTerminal();
  readonly #marker = `BUCKET_LEASE_RUN_${randomBytes(8).toString("hex")}`;
  readonly #guard = startGuard();
  /** The start time of each process found so far, by pid. One stays known after its parent has died. */
  #known = new Map<number, number>();
  #groupExists = this.#ownGroup;

  /** A variable that is undefined is not inherited either. */
  constructor([program = "", ...args]: string[], variables: Record<string, string | undefined>) {
    const env = { ...process.env, ...variables, [this.#marker]: "1" };
    this.#child = spawn(program, args, { env, stdio: inheritedStdio(), detached: this.#ownGroup });
    const { pid } = this.#child;
    if (pid) this.#guard(this.#ownGroup ? -pid : pid);
    const controller = new AbortController();
    this.endSignal = controller.signal;
    const end = (result: JobResult) => {
      this.result = result;
      if (!this.#ownGroup) this.#guard("");
      controller.abort();
    };
    this.#child.on("error", (error) => pid === undefined && end({ error }));
    this.#child.on("exit", (code, signal) => end(signal ? { signal } : { code: code ?? 0 }));
  }

  /** The pids of the command, if it still runs, and of all that it started. */
  members(): number[] {
    // A process that forks and ends while the table is being read hides its child from that reading.
    const found = this.#findProcesses();
    return (found.length > 0 ? found : this.#findProcesses()).map(({ pid }) => pid);
  }

  #findProcesses(): { pid: number; group?: number }[] {
    const { pid } = this.#child;
    if (pid === undefined) return [];
    const all = livingProcesses();
    const since = all.find((each) => each.pid === process.pid)?.started ?? 0;
    const found = new Set(
      all.filter(
        (each) =>
          (each.pid === pid && !this.result) ||
          (each.group === pid && this.#groupExists) ||
          this.#known.get(each.pid) === each.started ||
          (each.started >= since && hasVariable(each, this.#marker)),
      ),
    );
    for (const parent of found) for (const each of all) if (each.parent === parent.pid) found.add(each);
    this.#known = new Map([...found].map((each) => [each.pid, each.started]));
    // The id of an empty group can be reused by an unrelated process.
    if (this.#groupExists && this.result && all.length > 0 && !all.some((each) => each.group === pid)) {
      this.#groupExists = false;
      this.#guard("");
    }
    return this.result || this.#known.has(pid) ? [...found] : [{ pid, group: pid }, ...found];
  }

  /** Signals each process once. */
  signalAll(signal: NodeJS.Signals): void {
    const { pid } = this.#child;
    if (pid === undefined) return;
    if (WINDOWS) {
      if (!this.result) spawnSync("taskkill", ["/pid", `${pid}`, "/t", "/f"], { stdio: "ignore" });
      return;
    }
    const members = this.#findProcesses();
    if (this.#groupExists) send(-pid, signal);
    for (const each of members) if (!this.#groupExists || each.group !== pid) send(each.pid, signal);
  }

  signalCommand(signal: NodeJS.Signals): void {
    if (!this.result) this.#child.kill(signal);
  }

  /** Whether Ctrl-C reaches the command without our help. */
  getsTerminalSignals(): boolean {
    if (this.#ownGroup) return false;
    const self = livingProcesses().find(({ pid }) => pid === process.pid);
    return !self || self.group === self.foregroundGroup;
  }

  /** After this, the job is not killed when this process ends. */
  cancelGuard(): void {
    this.#guard("");
  }
}
