import type { Leases } from "bucket-lease";
import { options } from "../base/arguments.js";
import { invalid } from "../base/errors.js";
import { type LeasesInternals, LOCKS, type Locks } from "../base/internal.js";
import { toRequest } from "./arguments.js";
import { Lines } from "./line.js";
import { query } from "./query.js";
import { serve } from "./request.js";
import type { LockManager, LockManagerOptions } from "./types.js";

/** Shared by the managers of one client. */
const linesOf = new WeakMap<Locks, Lines>();

/**
 * `navigator.locks` for every client of this bucket and prefix. It sends nothing yet, so it can be global.
 *
 * An exclusive lock is the lease of its name, and a shared one excludes that lease, `update` and `refresh`.
 */
export function lockManager(leases: Leases, settings?: LockManagerOptions): LockManager {
  const locks = (leases as Partial<LeasesInternals> | undefined)?.[LOCKS];
  if (!locks) throw invalid("lockManager takes a client first: `lockManager(new Leases({ store }))`.");
  const { ttl } = options("lockManager", settings, "ttl");
  const lines = linesOf.get(locks) ?? new Lines(locks.attend);
  linesOf.set(locks, lines);
  let clientId: string | undefined;

  const request = (...parameters: unknown[]) =>
    new Promise((resolve, reject) => {
      const asked = toRequest(parameters);
      // Not sooner, since a Worker's global scope has no randomness.
      clientId ??= crypto.randomUUID();
      const member = lines.join({ name: asked.name, mode: asked.mode, clientId });
      serve(locks, { ttl, info: { clientId } }, asked, member, reject).then(resolve, reject);
    });

  return { request: request as LockManager["request"], query: () => query(locks, lines.members()) };
}
