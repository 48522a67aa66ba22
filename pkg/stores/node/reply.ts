// From Node's response to the reply that `fetch` would have led to.
import type { IncomingMessage } from "node:http";
import type { EffectOf, OnReceived, Reply } from "../../driver/backend.js";
import { readDecoded, readUpTo } from "./body.js";

export async function readReply(
  response: IncomingMessage,
  { limit, bodyUse }: EffectOf<"http">,
  onReceived?: OnReceived,
): Promise<Reply> {
  const status = response.statusCode ?? 0;
  const headers = joinHeaders(response.rawHeaders);
  const answer = { http: { status, headers: [...headers] } };
  const ok = status >= 200 && status < 300;
  if (ok && bodyUse === "ignored") {
    // Reading an empty body or a first byte keeps the connection. Anything else may be a whole object.
    if (status === 204 || status === 206 || headers.get("content-length") === "0") await readUpTo(response, limit);
    else response.destroy();
    return { answer };
  }
  const encoding = headers.get("content-encoding");
  const bytes = await (encoding
    ? readDecoded(response, encoding, limit, onReceived)
    : readUpTo(response, limit, onReceived));
  return { answer, bytes, keep: ok && bodyUse === "passedOn" };
}

/** Node's own `headers` keeps the first of two ETags, which would hide that the reply is ambiguous. */
function joinHeaders(raw: string[]): Map<string, string> {
  const headers = new Map<string, string>();
  for (let at = 0; at < raw.length; at += 2) {
    const [name, value] = [(raw[at] as string).toLowerCase(), raw[at + 1] as string];
    const earlier = headers.get(name);
    headers.set(name, earlier === undefined ? value : `${earlier}, ${value}`);
  }
  return headers;
}
