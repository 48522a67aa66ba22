// What an exception from SQLite or the file system means.
import { dirname } from "node:path";
import { quoted } from "../../base/errors.js";
import { LeaseError } from "../../base/lease-error.js";
import { failed, type Reply } from "../../driver/backend.js";

/** The low byte of a result code is its family. */
const SQLITE = { PERM: 3, BUSY: 5, READONLY: 8, CORRUPT: 11, FULL: 13, CANTOPEN: 14, NOTADB: 26, ERROR: 1 };
/** A quota or a limit on a file's size shows as one of these. No commit was written whole. */
const CANNOT_GROW = { IOERR_WRITE: 778, IOERR_SHMSIZE: 4874 };

type Failure = Error & { code?: string; errcode?: number };

const familyOf = (error: unknown) => ((error as Failure).errcode ?? 0) & 0xff;

export const isLocked = (error: unknown): boolean => familyOf(error) === SQLITE.BUSY;

export const notADatabase = (path: string) =>
  new LeaseError("MISCONFIGURED", `${quoted(path)} is not a SQLite database. Give another path.`);

/** Each that gets a code is certain to have written nothing. Any other is settled by reading. */
export function failureOf(error: unknown, path: string): Reply {
  if (error instanceof LeaseError) return failed(error.code, error.message);
  const { code = "", errcode = 0, message } = error as Failure;
  const [family, file] = [familyOf(error), quoted(path)];
  if (["ENOENT", "ENOTDIR"].includes(code)) {
    return failed(
      "MISCONFIGURED",
      `There is no folder ${quoted(dirname(path))} for the SQLite file. Create it, or correct the path.`,
    );
  }
  if (["EACCES", "EPERM", "EROFS"].includes(code) || family === SQLITE.PERM || family === SQLITE.READONLY) {
    return failed(
      "DENIED",
      `This user may not write ${file}. Allow it to write that, its folder, and any -wal and -shm file beside it.`,
    );
  }
  if (["ENOSPC", "EDQUOT"].includes(code) || family === SQLITE.FULL || Object.values(CANNOT_GROW).includes(errcode)) {
    return failed(
      "MISCONFIGURED",
      `${file} cannot grow: its disk is full or failing, or it has met a quota or size limit. Make room.`,
    );
  }
  if (family === SQLITE.NOTADB) return failureOf(notADatabase(path), path);
  if (family === SQLITE.CORRUPT)
    return failed("MISCONFIGURED", `${file} is damaged. Mend it with sqlite3's .recover, or give another path.`);
  if (family === SQLITE.CANTOPEN || ["ENAMETOOLONG", "ELOOP", "EISDIR"].includes(code)) {
    return failed(
      "MISCONFIGURED",
      `${file} cannot be opened. Check that it is a file, not a folder, and that this user may write it.`,
    );
  }
  if (family === SQLITE.ERROR) {
    return failed(
      "MISCONFIGURED",
      `SQLite said ${quoted(message)} of ${file}. If another program made its table bucket_lease, give another path.`,
    );
  }
  return {
    answer: { threw: isLocked(error) ? `another process keeps ${file} locked` : `${file}: ${quoted(message)}` },
  };
}
