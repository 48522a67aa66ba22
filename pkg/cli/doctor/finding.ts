import type { Probe } from "./probe.js";

export interface Finding {
  /** "unknown": these credentials, or this store, do not show it. */
  status: "ok" | "warn" | "fail" | "unknown";
  message: string;
  fix?: string;
}
export type Check = (probe: Probe) => Promise<Finding>;

export const ok = (message: string): Finding => ({ status: "ok", message });
export const warn = (message: string, fix: string): Finding => ({ status: "warn", message, fix });
export const fail = (message: string, fix: string): Finding => ({ status: "fail", message, fix });
export const unknown = (message: string, fix: string): Finding => ({ status: "unknown", message, fix });

export const FIX_GRANT = "Grant what `bucket-lease policy` prints.";
export const FIX_OTHER_STORE =
  "Do not use this store for leases. Upgrade it, or use AWS S3, R2 or MinIO. If a proxy is in front, make it pass " +
  "conditional headers on, and cache nothing.";
