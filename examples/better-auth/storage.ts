// Better Auth's `secondaryStorage`, in a bucket.
import { createHmac } from "node:crypto";
import type { SecondaryStorage } from "better-auth";
import type { Leases } from "bucket-lease";

/** `secret` hashes the keys, which hold session tokens, sign-in tokens and IP addresses. */
export function bucketStorage(leases: Leases, secret: string): SecondaryStorage {
  const nameOf = (key: string) => `auth/${createHmac("sha256", secret).update(key).digest("hex")}`;
  // Better Auth gives 0 for a session in its last second.
  const lasting = (seconds: number) => Math.max(seconds, 1) * 1000;
  return {
    get: async (key) => (await leases.inspect(nameOf(key)))?.value ?? null,
    getAndDelete: async (key) => (await leases.take(nameOf(key))) ?? null,
    set: (key, value, ttl) => leases.update(nameOf(key), ttl === undefined ? {} : { keep: lasting(ttl) }, () => value),
    increment: (key, ttl) =>
      leases.update<number>(nameOf(key), { keep: lasting(ttl), extend: false }, (n = 0) => n + 1),
    delete: async (key) => void (await leases.take(nameOf(key))),
  };
}
