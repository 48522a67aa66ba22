// A response as the result of a `once` record, and back. Later releases must go on reading this form.
import type { Attachments } from "../base/internal.js";
import { copyOfBody } from "./body.js";
import { isEncoded } from "./encoding.js";
import { Problem } from "./problem.js";

/** These two keep a result under a record's 256 KiB, with the body in base64. */
const MAX_INLINE_BYTES = 128 * 1024;
const MAX_HEAD_BYTES = 32 * 1024;
/** A stream that never ends would hold its key for ever. */
const MAX_STREAM_MS = 60_000;

/** Cookies are for the first caller alone. The rest describe one transmission. */
const UNSTORED_HEADERS = ["set-cookie", "connection", "content-length", "date", "keep-alive", "transfer-encoding"];

type Head = { status: number; statusText: string; headers: [string, string][] };
type StoredResponse =
  | (Head & { encoded: boolean } & ({ base64: string } | { token: number; size: number }))
  | { status: number; unstored: string };

/** Never rejects: the handler has run, so its key must be marked as done. The body is cloned before this returns. */
export async function store(
  response: Response,
  attachments: Attachments,
  name: string,
  token: number,
): Promise<StoredResponse> {
  const { status, statusText } = response;
  const unstored = (why: string) => ({ status, unstored: why });
  const headers = [...response.headers].filter(([header]) => !UNSTORED_HEADERS.includes(header));
  const head = { status, statusText, headers };
  if (new Blob([JSON.stringify(head)]).size > MAX_HEAD_BYTES) return unstored("Its headers were over 32 KiB.");

  const patience = new AbortController();
  const timer = setTimeout(() => patience.abort(), MAX_STREAM_MS);
  let buffer: ArrayBuffer | undefined;
  try {
    buffer = await copyOfBody(response, patience.signal);
  } catch {
    return unstored(patience.signal.aborted ? "Its body took over 60 seconds." : "Its body could not be read.");
  } finally {
    clearTimeout(timer);
  }
  if (!buffer) return unstored("Its body was over 16 MiB.");

  const body = new Uint8Array(buffer);
  const encoded = isEncoded(new Headers(headers), body);
  if (encoded === undefined) return unstored("Its body was binary, with the Content-Encoding br.");
  if (body.length <= MAX_INLINE_BYTES) {
    return { ...head, encoded, base64: btoa(Array.from(body, (byte) => String.fromCharCode(byte)).join("")) };
  }
  return attachments.create(name, token, body).then(
    () => ({ ...head, encoded, token, size: body.length }),
    () => unstored("Its body was over 128 KiB, and could not be stored as an object."),
  );
}

export async function replay(stored: StoredResponse | undefined, attachments: Attachments, name: string) {
  if (!stored) throw new Problem("RESPONSE_GONE", { reason: "It has been erased." });
  const gone = (reason: string) => new Problem("RESPONSE_GONE", { reason, originalStatus: stored.status });
  if ("unstored" in stored) throw gone(stored.unstored);

  let body: Uint8Array<ArrayBuffer>;
  if ("base64" in stored) body = Uint8Array.from(atob(stored.base64), (character) => character.charCodeAt(0));
  else {
    const object = await attachments.read(name, stored.token);
    if (object?.body.length !== stored.size) throw gone("The object that held its body has been deleted or changed.");
    body = object.body;
  }
  const headers = new Headers(stored.headers);
  headers.set("idempotent-replayed", "true");
  const { status, statusText, encoded } = stored;
  // 204, 205 and 304 refuse even an empty body.
  return new Response(body.length > 0 ? body : null, {
    status,
    statusText,
    headers,
    ...(encoded && { encodeBody: "manual" }),
  });
}
