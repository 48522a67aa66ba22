// What `query()` shows: other clients' requests from the store, and this one's from memory, since the store lags behind.
import type { Locks } from "../base/internal.js";
import type { Member } from "./line.js";
import type { LockInfo, LockManagerSnapshot } from "./types.js";

const keyOf = ({ name, mode, clientId }: LockInfo) => JSON.stringify([name, mode, clientId]);

export async function query(locks: Locks, members: Member[]): Promise<LockManagerSnapshot> {
  const stages = members.reverse().map((member) => ({ member, stage: member.stage }));
  const stored = await locks.query("", true);

  /** How many hold, for each key that is this client's. */
  const ownHolders = new Map<string, number>();
  /** By name, the last first. */
  const ownWaiters = new Map<string, LockInfo[]>();
  // Those that a blocked process had silenced have looked again by now.
  for (const { member, stage } of stages.filter(({ member, stage }) => stage === "held" || !member.isSilent)) {
    const { info } = member;
    ownHolders.set(keyOf(info), (ownHolders.get(keyOf(info)) ?? 0) + Number(stage === "held"));
    if (!ownWaiters.has(info.name)) ownWaiters.set(info.name, []);
    if (stage === "waiting") ownWaiters.get(info.name)?.push({ ...info });
  }

  const [held, pending]: [LockInfo[], LockInfo[]] = [[], []];
  for (const { name, mode, waiting, info, label } of stored) {
    const clientId = (info as { clientId?: unknown } | null | undefined)?.clientId;
    const lock = { name, mode, clientId: typeof clientId === "string" ? clientId : label };
    const own = ownHolders.get(keyOf(lock));
    if (own === undefined) {
      (waiting ? pending : held).push(lock);
    } else if (waiting) {
      // The store knows where this client's waiters stand among the others.
      pending.push(...(ownWaiters.get(name)?.splice(-1) ?? []));
    } else if (own > 0) {
      // Memory alone would show a holder that has not heard of a steal.
      ownHolders.set(keyOf(lock), own - 1);
      held.push(lock);
    }
  }
  return { held, pending: pending.concat([...ownWaiters.values()].flatMap((waiters) => waiters.reverse())) };
}
