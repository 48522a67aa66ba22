// Finds the paths that one Rust file mentions, in `use` lines and inline, outside its test modules.
import { tokenize } from "./rust-tokens.mjs";

const TEST_ONLY = /#\[cfg\((all\((.*,)?)?test[,)]/;
const isName = (text = "") => /^\w+$/.test(text);

/**
 * Returns
 *   paths    `{ segments, scope, offset, binds? }`: `scope` lists the inline modules around the path, and `binds` is
 *            the name that a `use` gives it
 *   placed   `{ name, path }` for each `#[path]` on a module
 */
export function scanPaths(source) {
  const tokens = tokenize(source);
  const paths = [];
  const placed = [];
  /** For each open brace, the name of the module that it opens, if it opens one. */
  const braces = [];
  let attributes = "";
  let at = 0;

  const peek = (ahead = 0) => tokens[at + ahead]?.text;
  const take = () => tokens[at++]?.text;
  const accept = (text) => peek() === text && ++at;
  const note = (segments, binds) =>
    paths.push({ segments, binds, scope: braces.filter(Boolean), offset: tokens[at - 1].offset });

  /** Consumes a bracketed group, and returns its text without spaces. */
  function group(open, close) {
    let text = "";
    let depth = 0;
    do {
      depth += (peek() === open) - (peek() === close);
      text += take();
    } while (depth > 0 && at < tokens.length);
    return text;
  }

  function segmentsFromHere() {
    const segments = [take()];
    while (peek() === "::" && isName(peek(1))) segments.push(accept("::") && take());
    return segments;
  }

  function useTree(prefix) {
    if (accept("{")) {
      while (at < tokens.length && !accept("}")) if (!accept(",")) useTree(prefix);
      return;
    }
    const segments = [...prefix, ...segmentsFromHere()];
    if (accept("::")) return useTree(segments);
    if (segments.length > 1 && segments.at(-1) === "self") segments.pop();
    note(segments, accept("as") ? take() : segments.at(-1));
  }

  function module() {
    const name = take();
    for (const [, path] of attributes.matchAll(/\bpath="(.*?)"/g)) placed.push({ name, path });
    if (peek() !== "{") return;
    if (TEST_ONLY.test(attributes)) group("{", "}");
    else braces.push(take() && name);
  }

  while (at < tokens.length) {
    if (peek() === "#" && peek(1) === "[") {
      attributes += take() + group("[", "]");
    } else if (accept("pub")) {
      // `pub(in crate::lease)` imports nothing, but the type in `struct Id(pub (crate::A, u8))` does.
      if (peek() === "(" && (peek(1) === "in" || peek(2) === ")")) group("(", ")");
    } else {
      if (accept("mod")) module();
      // `use<'a>` is a bound on a returned type.
      else if (peek(1) !== "<" && accept("use")) useTree(accept("::") ? [""] : []);
      else if (accept("{")) braces.push(undefined);
      else if (accept("}")) braces.pop();
      else if (isName(peek()) && peek(1) === "::") note(segmentsFromHere());
      // A leading `::` names another crate.
      else if (take() === "::" && isName(peek())) segmentsFromHere();
      attributes = "";
    }
  }
  return { paths, placed };
}
