// Objects, and the changes of a commit.
import type { Body } from "./values.js";

/** The headers of an object. Each value is up to 1,024 printable ASCII characters. */
export interface ObjectHeaders {
  contentType?: string | undefined;
  cacheControl?: string | undefined;
  /** The body must be encoded already, and is stored byte for byte. */
  contentEncoding?: string | undefined;
  contentDisposition?: string | undefined;
  /**
   * Up to 1 KiB in all, with lower-case names. A name with `_` is INVALID on a store that would alter it, as Ceph 16
   * does. The library adds entries whose names start with `bucket-lease-`.
   */
  metadata?: Record<string, string> | undefined;
}

/**
 * One change in a commit. Plain objects are published first, then those marked `last`, then deletions. A write makes a
 * whole new object, and keeps none of the old one's headers.
 *
 * A key may have 1,024 bytes less its staging path, which is about 80 bytes and the lease's name. It must have no
 * control character and no empty, `.` or `..` segment, and must not be under the library's prefix. Each key appears
 * once in a commit, and none may be a folder of another, as `a` is of `a/b`. A key that the store leaves out of
 * listings is INVALID, as on SeaweedFS under a folder named `*.versions`.
 */
export type Change =
  | (ObjectHeaders & { key: string; body: Body; last?: boolean | undefined })
  | {
      key: string;
      /**
       * Works on AWS S3, Azure, Google, SQLite and memory. Another S3 endpoint is tested first, which SeaweedFS passes. It
       * is UNSAFE_STORE, with nothing changed, on a store that ignores conditions on deletes, such as R2 or MinIO.
       */
      delete: true;
    }
  | Retirement;

/** Deletes a key that you will never write again, so that a late deletion does no harm. It works on every store. */
export type Retirement = { key: string; retire: true };

/**
 * Writes to ordinary objects that need no lease and never overwrite another writer's change unseen. Keys and sizes are
 * as for a `Change`, except that a key may have all 1,024 bytes. There is no delete, because many stores ignore
 * conditions on one: use a commit.
 *
 * `replace` and `update` change only the headers and `metadata` entries that you give, and "" removes one. They also
 * keep what other programs set, where the store has it: tags, the storage class or access tier, Content-Language, an
 * expiry or custom time, a website redirect, and the encryption key or scope. `writeHeaders` override those. An object
 * with tags costs one more request, and the right to read and write them. An object with something that cannot be
 * written back, such as a customer-provided key or metadata that is not ASCII, is refused.
 *
 * A write cannot keep what a read does not show: an object's own ACL, tags on AWS without `s3:GetObjectTagging`, and in
 * a browser the headers that the CORS rule does not expose.
 *
 * A lost reply is settled from ids in the object's metadata. If another program, a commit or 48 further writes change
 * the object first, the call throws OUTCOME_UNKNOWN. A version follows the content, so if an object returns to earlier
 * bytes, a delayed write can land and an `update` can apply twice. A delayed write can also bring back a deleted
 * object.
 */
export interface Objects {
  /**
   * Resolves to null if there is no such object. Through `fetch`, which would decode it, an object with a
   * Content-Encoding is INVALID. It costs one request.
   */
  read(key: string): Promise<{ body: Uint8Array<ArrayBuffer>; version: string; headers: ObjectHeaders } | null>;
  /**
   * Writes a new object in one request, or throws EXISTS if the key is taken. It can also throw EXISTS after it landed,
   * if its reply was lost and another program then deleted or overwrote the object.
   */
  create(key: string, body: Body, headers?: ObjectHeaders): Promise<{ version: string }>;
  /**
   * Writes in two requests, or throws CONFLICT if the object has left `version`. If the object has a Content-Encoding,
   * you must give `contentEncoding`.
   */
  replace(key: string, version: string, body: Body, headers?: ObjectHeaders): Promise<{ version: string }>;
  /**
   * Reads the object, calls `change`, and writes the result, or nothing if that is undefined. After a conflict it
   * starts again, and it throws CONFLICT once its pauses add up to `timeout`. An object with a Content-Encoding is
   * INVALID. It costs two requests, or three if `change` takes over 100 ms.
   */
  update(
    key: string,
    change: (body: Uint8Array<ArrayBuffer> | null) => Body | undefined | Promise<Body | undefined>,
    headers?: ObjectHeaders,
  ): Promise<{ version: string | null }>;
}
