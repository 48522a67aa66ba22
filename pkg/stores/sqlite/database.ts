// One connection to a SQLite file: opened on first use, and never kept waiting by another process's lock.
import { accessSync, closeSync, constants, openSync, type Stats, statSync } from "node:fs";
import { dirname } from "node:path";
import { setImmediate, setTimeout } from "node:timers/promises";
import { quoted } from "../../base/errors.js";
import { LeaseError } from "../../base/lease-error.js";
import type { Reply } from "../../driver/backend.js";
import { isLocked, notADatabase } from "./failures.js";

/** How long one try waits for another process to finish its write. */
const PATIENCE_MS = 100;
/** No database is shorter, and SQLite would take a file of one byte for an empty one. */
const HEADER_BYTES = 100;

/** The log is synced at each commit, on macOS past the drive's cache. What is deleted is overwritten, for `erase`. */
const SETTINGS =
  "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA secure_delete = ON";

// The part of node:sqlite that is used. Node 20's types lack it.
interface Statement {
  get(...values: unknown[]): unknown;
  all(...values: unknown[]): unknown[];
  run(...values: unknown[]): { changes: number };
}
interface Connection {
  exec(sql: string): void;
  prepare(sql: string): Statement;
  close(): void;
}

function loadSqlite(): { DatabaseSync: new (path: string) => Connection } {
  const sqlite = process.getBuiltinModule?.("node:sqlite");
  if (sqlite) return sqlite as ReturnType<typeof loadSqlite>;
  const message = `This runtime (Node ${process.versions.node}) has no node:sqlite. Use Node 22.13 or later.`;
  throw new LeaseError("MISCONFIGURED", message);
}

export class Database {
  readonly #path: string;
  readonly #schema: string;
  readonly #sqlite = loadSqlite();
  readonly #statements = new Map<string, Statement>();
  #open: { connection: Connection; file: Stats } | undefined;

  constructor(path: string, schema: string) {
    [this.#path, this.#schema] = [path, schema];
  }

  /** Its folder is there, but nothing has been written yet. A read must not create it, since the path may be mistyped. */
  get isMissing(): boolean {
    return (
      !this.#open && !statSync(this.#path, { throwIfNoEntry: false }) && statSync(dirname(this.#path)).isDirectory()
    );
  }

  /** Runs `work`, again while the file is locked. SQLite's own wait would block this process's heartbeats. */
  async use(
    onCancel: (cancel: () => void) => void,
    work: (statement: (sql: string) => Statement) => Reply,
  ): Promise<Reply> {
    let isCancelled = false;
    onCancel(() => (isCancelled = true));
    // Or a loop of calls would never let a timer ring.
    await setImmediate();
    for (const began = performance.now(); !isCancelled; await setTimeout(1)) {
      try {
        const connection = this.#connect();
        return work((sql) => this.#prepare(connection, sql));
      } catch (error) {
        if (!isLocked(error) || performance.now() - began > PATIENCE_MS) throw error;
      }
    }
    return { answer: "done" };
  }

  #prepare(connection: Connection, sql: string): Statement {
    const statement = this.#statements.get(sql) ?? connection.prepare(sql);
    this.#statements.set(sql, statement);
    return statement;
  }

  #connect(): Connection {
    this.#open ??= this.#openFile();
    // SQLite would go on with the old file, which no new process can see.
    if (statSync(this.#path, { throwIfNoEntry: false })?.ino === this.#open.file.ino) return this.#open.connection;
    const message = `${quoted(this.#path)} was removed or replaced while in use. Restart every process that uses it.`;
    throw new LeaseError("MISCONFIGURED", message);
  }

  #openFile() {
    try {
      // Records hold users' values. Only a new file may be opened here: closing one drops this process's locks on it.
      closeSync(openSync(this.#path, "wx", 0o600));
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== "EEXIST") throw error;
    }
    // SQLite would open it to read, and leave files beside it that its writers cannot use.
    accessSync(this.#path, constants.R_OK | constants.W_OK);
    const file = statSync(this.#path);
    if (file.isFile() && file.size > 0 && file.size < HEADER_BYTES) throw notADatabase(this.#path);
    const connection = new this.#sqlite.DatabaseSync(this.#path);
    try {
      connection.exec(`${SETTINGS}; ${this.#schema}`);
      return { connection, file };
    } catch (error) {
      connection.close();
      throw error;
    }
  }
}
