// Splits Rust into tokens, without its comments. A literal is one token, so nothing inside it can pass for code.

const TOKEN = new RegExp(
  [
    /\/\/.*|\/\*/,
    /[bc]?r(#*)"[\s\S]*?"\1/,
    /"(?:\\[\s\S]|[^"\\])*"/,
    // A quote that does not match here starts a lifetime.
    /'(?:\\.[^']*|[^'\\])'/,
    /\w+|::|\S/,
  ]
    .map(({ source }) => source)
    .join("|"),
  "gu",
);

/** Block comments nest, which a regular expression cannot follow. */
function endOfComment(source, from) {
  const marks = /\/\*|\*\//g;
  marks.lastIndex = from;
  for (let depth = 1; depth > 0; ) {
    const mark = marks.exec(source);
    if (!mark) return source.length;
    depth += mark[0] === "/*" ? 1 : -1;
  }
  return marks.lastIndex;
}

/** Returns `{ text, offset }` for each token. */
export function tokenize(source) {
  const pattern = new RegExp(TOKEN);
  const tokens = [];
  for (let match = pattern.exec(source); match; match = pattern.exec(source)) {
    if (match[0] === "/*") pattern.lastIndex = endOfComment(source, pattern.lastIndex);
    else if (!match[0].startsWith("//")) tokens.push({ text: match[0], offset: match.index });
  }
  return tokens;
}
