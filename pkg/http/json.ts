// One text for all the ways of writing a JSON value. `JSON.parse` alone would round numbers, and so confuse two ids.
import canonicalize from "canonicalize";

/** Parsing takes many times a body's size in memory, and a Worker has 128 MB. */
const MAX_JSON_BYTES = 1024 * 1024;

/** In valid JSON: a string, or a number with its sign, whole part, fraction and exponent. */
const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|(-?)(\d+)(?:\.(\d+))?(?:[eE]([+-]?\d+))?/g;
/** With more digits than this, an exponent could not be added to exactly. */
const MAX_EXPONENT_DIGITS = 15;

/** Each token becomes a string, with a letter in front that says which kind it was. */
function marked(token: string, sign: string, whole: string | undefined, fraction = "", exponent = "0"): string {
  if (whole === undefined) return `"s${token.slice(1)}`;
  if (exponent.length > MAX_EXPONENT_DIGITS) return `"x${token}"`;
  const digits = (whole + fraction).replace(/^0+/, "");
  let end = digits.length;
  while (digits[end - 1] === "0") end--;
  const power = end === 0 ? 0 : Number(exponent) - fraction.length + digits.length - end;
  return `"n${sign}${digits.slice(0, end)}e${power}"`;
}

const countTokens = (json: string) => json.match(TOKEN)?.length;

/** Undefined for a body that is too big, is not JSON, or has a name twice in an object, which parsers differ on. */
export function canonicalJson(body: ArrayBuffer): string | undefined {
  if (body.byteLength > MAX_JSON_BYTES) return undefined;
  try {
    const text = new TextDecoder("utf-8", { fatal: true }).decode(body);
    // Marking would make JSON of some text that is not.
    JSON.parse(text);
    const canonical = canonicalize(JSON.parse(text.replace(TOKEN, marked))) as string;
    return countTokens(canonical) === countTokens(text) ? canonical : undefined;
  } catch {
    return undefined;
  }
}
