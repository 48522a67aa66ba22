// Read-write locks, for "bucket-lease/web-locks" and the command line.
import type { Attendance, LockRequest, Locks } from "../base/internal.js";
import { type Caller, reported } from "../driver/caller.js";
import type { Client } from "../driver/client.js";
import { runtime } from "../driver/instance.js";
import { Presence } from "../driver/presence.js";
import { Turn } from "../driver/turn.js";
import { hold } from "./acquire.js";
import { participants } from "./admin.js";
import { HeldLease } from "./lease.js";
import { guard } from "./leasing.js";

function lock(caller: Caller, name: string, { mode, steal = false, ...options }: LockRequest, scoped: boolean) {
  return hold(caller, { recipe: { lock: { mode, steal } }, names: [name], options, scoped });
}

function attend(look: () => void, vanish: () => void): Attendance {
  const turn = Turn.current();
  const member = { hear: look, abandon: vanish };
  turn.join(member);
  const presence = Object.assign(new Presence(), { turn });
  const listen = (): void =>
    presence.listen(() => {
      look();
      listen();
    });
  listen();
  return {
    wake: () => presence.wake(),
    leave() {
      presence.leave();
      turn.leave(member);
    },
  };
}

export const locksOf = (client: Client): Locks => ({
  attend: runtime.separateRequests ? attend : undefined,
  request: (name, options, work) =>
    reported(client, "locks.request", name, async (caller) => {
      const holding = await lock(caller, name, options, true);
      return guard([holding], () => work(new HeldLease(holding)));
    }),
  acquire: (name, options) =>
    reported(client, "locks.request", name, async (caller) => new HeldLease(await lock(caller, name, options, false))),
  query: (name, isStart) => reported(client, "locks.query", name, (caller) => participants(caller, name, isStart)),
});
