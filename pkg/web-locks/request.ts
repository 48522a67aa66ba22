// One request, from its call to its release.
import { hasCode, quoted } from "../base/errors.js";
import type { LockRequest, Locks } from "../base/internal.js";
import type { Lease } from "../base/types.js";
import type { Request } from "./arguments.js";
import type { Member } from "./line.js";
import type { Lock } from "./types.js";

function stolen(name: string, cause?: unknown): DOMException {
  const error = new DOMException(`The lock ${quoted(name)} was stolen or revoked. Check the work.`, "AbortError");
  return cause ? Object.defineProperty(error, "cause", { value: cause, configurable: true, writable: true }) : error;
}

/** A lock that runs out is EXPIRED before anyone can take it over, so one that is LOST was taken by force. */
const reasonOf = (name: string, error: unknown) => (hasCode(error, "LOST") ? stolen(name, error) : error);

function toLock({ name, mode }: Request, lease: Lease, signal: AbortSignal): Lock {
  return Object.freeze({
    name,
    ...(mode === "shared" ? { mode } : { mode, token: lease.token }),
    get signal() {
      // After a pause, this notices the expiry before any timer has.
      void lease.held;
      return signal;
    },
  });
}

/** Runs the callback. Ends with it, or as soon as the lock is stolen: a stolen callback may never end. */
function hold(request: Request, lease: Lease, member: Member, interrupt: (reason: unknown) => void): Promise<unknown> {
  const { name, callback } = request;
  const controller = new AbortController();
  let hasEnded = false;
  return new Promise((resolve, reject) => {
    function lose(reason: unknown): void {
      const hasExpired = hasCode(reason, "EXPIRED");
      // Running out during the release harms no work. A steal that the release finds may have.
      if (hasExpired && hasEnded) return;
      // An expired lock may yet be renewed, and is better kept until its callback has ended.
      if (!hasExpired) {
        member.startLeaving();
        reject(reason);
      }
      interrupt(reason);
      controller.abort(reason);
    }
    lease.signal.addEventListener("abort", () => lose(reasonOf(name, lease.signal.reason)));
    member.hold(lease.remainingMs, () => lose(stolen(name)));

    const lock = toLock(request, lease, controller.signal);
    const run = async () => callback(lock);
    run()
      .finally(() => {
        member.startLeaving();
        lock.signal.throwIfAborted();
        hasEnded = true;
      })
      .then(resolve, reject);
  });
}

/** `interrupt` rejects the caller's promise early, while this goes on to put the store in order. */
export async function serve(
  locks: Locks,
  settings: Pick<LockRequest, "ttl" | "info">,
  request: Request,
  member: Member,
  interrupt: (reason: unknown) => void,
): Promise<unknown> {
  const { name, mode, ifAvailable, steal, signal, callback } = request;
  // Not the caller's own signal, which must mean nothing once the lock is granted.
  const waiting = new AbortController();
  function cancel(): void {
    member.startLeaving();
    interrupt(signal?.reason);
    waiting.abort(signal?.reason);
  }
  let isWon = false;
  let hasReturned = false;

  async function work(lease: Lease): Promise<unknown> {
    isWon = true;
    signal?.removeEventListener("abort", cancel);
    if (steal) member.displaceHolders();
    waiting.signal.throwIfAborted();
    if (lease.signal.aborted) throw reasonOf(name, lease.signal.reason);
    const result = await hold(request, lease, member, interrupt);
    hasReturned = true;
    return result;
  }

  signal?.addEventListener("abort", cancel);
  try {
    const turn = member.turnToAsk(ifAvailable || steal);
    if (turn) await turn;
    // A thief passes the core's line, so the next request could be answered before it.
    if (steal) member.holdBackOthers();
    else member.stepAside();
    waiting.signal.throwIfAborted();
    const wait = ifAvailable ? 0 : Number.POSITIVE_INFINITY;
    return await locks.request(name, { ...settings, mode, steal, wait, signal: waiting.signal }, work);
  } catch (error) {
    // The callback's own errors pass unchanged, even a LOST or a BUSY from some lease.
    if (hasReturned) throw reasonOf(name, error);
    if (isWon || !ifAvailable || !hasCode(error, "BUSY")) throw error;
  } finally {
    signal?.removeEventListener("abort", cancel);
    member.leave();
  }
  return callback(null);
}
