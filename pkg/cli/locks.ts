// Readers and the queue, which the library offers only to its other entries.
import type { Leases } from "bucket-lease";
import { type LeasesInternals, LOCKS, type Locks } from "../base/internal.js";

export const locksOf = (leases: Leases): Locks => (leases as Leases & LeasesInternals)[LOCKS];
