// The first check: whether requests reach the bucket that was named.
import { LeaseError } from "bucket-lease";
import { connect, type SharedFlags } from "../connection.js";
import { quote } from "../output.js";
import { FIX_GRANT, FIX_OTHER_STORE, type Finding, fail, ok } from "./finding.js";
import { type Address, networkCause, nonce, Probe, statusOf } from "./probe.js";

/** Lets the library make one read, and learns from it where the bucket is and how to sign. */
export async function connectProbe(flags: SharedFlags): Promise<{ probe?: Probe; problem?: string }> {
  let address: Address | undefined;
  let noReply = "";
  const connection = await connect(flags, {
    fetch(url, init) {
      const sent = new Headers(init?.headers);
      const [, region = "", service = ""] = sent.get("authorization")?.match(/([^/]+)\/([^/]+)\/aws4_request/) ?? [];
      const signedAt = sent.get("x-amz-date")?.replace(/(....)(..)(..)T(..)(..)/, "$1-$2-$3T$4:$5:") ?? "";
      const keySegments = `${connection.prefix}leases/name`.split("/").length;
      const bucketUrl = String(url).split("/").slice(0, -keySegments).join("/");
      address = { url: bucketUrl, region, service, skewMs: Date.parse(signedAt) - Date.now() };
      return fetch(url, init).catch((error: Error) => {
        if (error.cause) noReply = ` There was no reply (${networkCause(error)}).`;
        throw error;
      });
    },
  });
  try {
    await connection.leases.inspect(`doctor-${nonce()}`);
    return { probe: address && new Probe(connection, address) };
  } catch (error) {
    if (!(error instanceof LeaseError) || error.code === "INVALID") throw error;
    // A denied read may be one missing permission, which the checks can name.
    const probe = error.code === "DENIED" && address ? new Probe(connection, address) : undefined;
    return { probe, problem: `${error.message}${noReply}` };
  }
}

/** The endpoint's path, if it leads into a bucket. Some stores do serve their whole API under a path. */
async function pathIntoBucket(probe: Probe): Promise<string | undefined> {
  const { bucket } = probe.connection;
  const segments = new URL(probe.address.url).pathname.split("/").filter(Boolean);
  if (segments.at(-1) === bucket) segments.pop();
  if (segments.length === 0) return undefined;
  // Inside a bucket, the URL of a listing is that of an object.
  const { xml, code } = (await probe.list(probe.scratch, 1)).reply;
  const inside = code === "NoSuchKey" || (segments.includes(bucket) && xml.ListBucketResult === undefined);
  return inside ? `/${segments.join("/")}` : undefined;
}

export async function checkConnection(probe: Probe | undefined, problem = ""): Promise<Finding> {
  const unreachable = fail(problem || "No request was sent.", "Check the bucket, endpoint, region and credentials.");
  if (!probe) return unreachable;
  const path = await pathIntoBucket(probe);
  if (path) {
    const message = `The endpoint's path ${quote(path)} leads into a bucket, so callers without it get other leases.`;
    return fail(
      message,
      "Take the path out of the endpoint. Give the bucket with --bucket, and a folder with --prefix.",
    );
  }
  const key = `${probe.scratch}first`;
  const write = await probe.put(key);
  if (problem && !write.ok) return unreachable;
  const demand =
    "Give any header that writes need with --write-header. A policy that demands conditions must exempt pending/.";
  if (!write.ok) return fail(`A write under ${quote(probe.scratch)} got ${statusOf(write)}.`, `${FIX_GRANT} ${demand}`);
  const read = await probe.send("GET", key);
  if (read.status === 403) return fail("These credentials may write but not read.", FIX_GRANT);
  if (!read.ok || !read.etag || read.etag !== write.etag) {
    return fail(`A read after a write got ${statusOf(read)}, without that write's ETag.`, FIX_OTHER_STORE);
  }
  return ok(`Wrote and read an object at ${probe.address.url}, region ${probe.address.region}.`);
}
