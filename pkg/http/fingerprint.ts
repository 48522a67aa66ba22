// What makes two requests the same one.
import { invalid } from "../base/errors.js";
import { copyOfBody } from "./body.js";
import { sha256 } from "./digest.js";
import { canonicalJson } from "./json.js";
import { Problem } from "./problem.js";

/** By its fields, since a client picks a new boundary for each try. */
async function describeForm(body: ArrayBuffer, type: string): Promise<string[][]> {
  const form = await new Response(body, { headers: { "content-type": type } }).formData().catch(() => {
    throw new Problem("FORM_INVALID");
  });
  const fields: string[][] = [];
  for (const [name, value] of form) {
    if (typeof value === "string") fields.push([name, value]);
    else fields.push([name, value.name, value.type, await sha256(await value.arrayBuffer())]);
  }
  return fields;
}

/** The fingerprint to store, and for JSON also that of its bytes, which a record may hold instead. */
export async function fingerprintsOf(request: Request): Promise<[string, string?]> {
  if (request.bodyUsed || request.body?.locked) {
    throw invalid(
      "The request's body has been read already. Call `idempotent` first, or read a clone of the request. In Hono, pass `await cloneRawRequest(c.req)`.",
    );
  }
  const body = await copyOfBody(request);
  if (!body) throw new Problem("REQUEST_TOO_LARGE");
  // An encoded body is not what its type says.
  const type = request.headers.has("content-encoding") ? "" : (request.headers.get("content-type") ?? "");
  // Without the origin, since a retry may reach another region or port.
  const { pathname, search } = new URL(request.url);
  const having = (content: unknown) => sha256(JSON.stringify([request.method, pathname + search, content]));
  if (/^multipart\/form-data\b/i.test(type)) return [await having(await describeForm(body, type))];
  const ofBytes = await having(await sha256(body));
  const json = /^[\w.-]+\/([\w.+-]+\+)?json\s*(;|$)/i.test(type) ? canonicalJson(body) : undefined;
  return json === undefined ? [ofBytes] : [await having({ json: await sha256(json) }), ofBytes];
}
