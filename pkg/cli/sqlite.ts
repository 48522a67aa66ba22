// --bucket sqlite:PATH
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { resolve } from "node:path";
import type { Store } from "bucket-lease";
import { sqlite } from "bucket-lease/node";
import { usageError } from "./exit.js";
import { printNotice, quote } from "./output.js";

const SCHEME = /^sqlite3?:\s*/i;

export const isSqlite = (bucket: string): boolean => SCHEME.test(bucket);

/** For a file's name that passes for a bucket's. */
export const sqliteHint = (bucket: string): string =>
  /\.(db|sqlite3?)$/.test(bucket) ? ` For a file, give --bucket sqlite:${bucket}.` : "";

export function sqlitePath(bucket: string): string {
  const path = bucket.replace(SCHEME, "");
  // Some tools read sqlite:///a.db as an absolute path, and others as a relative one.
  if (path.startsWith("//"))
    throw usageError("Write sqlite:PATH with no //, as in sqlite:leases.db or sqlite:/var/lib/leases.db.");
  // A shell expands no ~ in the middle of a word.
  return path.replace(/^~(?=\/)/, homedir);
}

/** For a command that only reads, and would otherwise show a mistyped path as an empty store. */
export function warnIfMissing(path: string, json: boolean | undefined): void {
  if (!existsSync(path)) printNotice(json, `There is no file ${quote(resolve(path))}.`, { event: "warning" });
}

export function openSqlite(path: string): Store {
  // Node calls the module experimental, and cron would mail that after every run.
  process.removeAllListeners("warning");
  return sqlite(path);
}
