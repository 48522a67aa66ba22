// A store in one table of a SQLite file. Each method is one statement, which SQLite makes atomic.
import { randomUUID } from "node:crypto";
import { resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { required } from "../../base/arguments.js";
import { invalid, quoted } from "../../base/errors.js";
import type { Store } from "../../base/types.js";
import { asStore, type Bytes } from "../../driver/backend.js";
import { type HostStore, PAGE_SIZE, performedBy } from "../host-store.js";
import { Database } from "./database.js";
import { failureOf } from "./failures.js";

const SCHEMA = `CREATE TABLE IF NOT EXISTS bucket_lease (
  key TEXT NOT NULL PRIMARY KEY, version TEXT NOT NULL, modified INTEGER NOT NULL, headers TEXT NOT NULL, body BLOB NOT NULL
) STRICT`;
const ROW = "bucket_lease (key, version, modified, headers, body) VALUES (?, ?, ?, ?, coalesce(?, x''))";
const SQL = {
  get: "SELECT version, modified, headers, length(body) AS size, iif(length(body) <= ?, body, NULL) AS body FROM bucket_lease WHERE key = ?",
  put: `REPLACE INTO ${ROW}`,
  create: `INSERT INTO ${ROW} ON CONFLICT DO NOTHING`,
  replace:
    "UPDATE bucket_lease SET version = ?, modified = ?, headers = ?, body = coalesce(?, x'') WHERE key = ? AND version = ?",
  delete: "DELETE FROM bucket_lease WHERE key = ? AND version = coalesce(?, version)",
  // No UTF-8 has the byte ff.
  list: `SELECT key, length(body) AS size, modified FROM bucket_lease WHERE key >= ? AND key < ? || x'ff' ORDER BY key LIMIT ${PAGE_SIZE + 1}`,
};

interface Row {
  key: string;
  version: string;
  modified: number;
  headers: string;
  size: number;
  body: Bytes | null;
}

/**
 * One file that the processes of one machine share. Everything works on it, and a write is on disk before it is
 * acknowledged. It needs Node 22.13 or later.
 *
 * The first write creates the file, for its owner alone, or adds the table `bucket_lease` to a database and turns on its
 * write-ahead log. The folder must exist. On a network file system, or a folder that a virtual machine shares with its
 * host, nothing is promised: SQLite's locks may not work there, and two callers could both win.
 */
export function sqlite(path: string | URL): Store {
  const given =
    path instanceof URL && path.protocol === "file:" ? fileURLToPath(path) : required("path", path, "string");
  const file = resolve(checkedPath(`${given}`));
  const perform = performedBy(storeOn(new Database(file, SCHEMA)), (error) => failureOf(error, file));
  return asStore({ settings: "local", perform }, {});
}

/** Each of these would open some file, and share it with nobody. */
function checkedPath(path: string): string {
  if (path === ":memory:") throw invalid("A database in memory is shared with nobody. Give a file, or use memory().");
  if (/^$|^[\s"']|[\s"']$|\p{Cc}|^(file|sqlite3?):|\?\w+=|[/\\]$/iu.test(path)) {
    throw invalid(
      `${quoted(path)} is no file's path. Give one like "leases.db", with no scheme, query, final slash, quotes or white space around it.`,
    );
  }
  return path;
}

const storeOn = (database: Database): HostStore => ({
  async get({ key, wantsBody, limit, keep }, { onCancel }) {
    if (database.isMissing) return { answer: { found: { now: Date.now() } } };
    return database.use(onCancel, (statement) => {
      // Before the read, or a pause would make the record look older than it was.
      const now = Date.now();
      const row = statement(SQL.get).get(wantsBody ? limit : -1, key) as Row | undefined;
      if (!row) return { answer: { found: { now } } };
      const { version, modified, headers, size, body } = row;
      if (wantsBody && size > limit) return { answer: "tooLarge" };
      const found = { version, modified, headers: JSON.parse(headers), now };
      return { answer: { found }, bytes: body ?? undefined, keep };
    });
  },

  put: ({ key, headers, ifAbsent, ifVersion }, { body, onCancel }) =>
    database.use(onCancel, (statement) => {
      const version = randomUUID();
      const values = [version, Date.now(), JSON.stringify(headers), body];
      const { changes } = ifVersion
        ? statement(SQL.replace).run(...values, key, ifVersion)
        : statement(ifAbsent ? SQL.create : SQL.put).run(key, ...values);
      return { answer: changes ? { written: version } : "conditionFailed" };
    }),

  delete: ({ key, ifVersion }, { onCancel }) =>
    database.use(onCancel, (statement) => {
      const { changes } = statement(SQL.delete).run(key, ifVersion);
      return { answer: !changes && ifVersion && statement(SQL.get).get(-1, key) ? "conditionFailed" : "deleted" };
    }),

  async list({ prefix, cursor }, { onCancel }) {
    if (database.isMissing) return { answer: { listed: [[], null, Date.now()] } };
    return database.use(onCancel, (statement) => {
      const now = Date.now();
      const rows = statement(SQL.list).all(cursor ?? prefix, prefix) as Row[];
      const next = rows.splice(PAGE_SIZE)[0]?.key ?? null;
      return { answer: { listed: [rows.map(({ key, size, modified }) => [key, size, modified]), next, now] } };
    });
  },
});
