import { marked } from "marked";

export const isRelative = (address) => !/^[a-z]+:/.test(address);

/** Its links and images, each with its `href` and `text`. */
export function linksIn(markdown) {
  const links = [];
  marked.walkTokens(marked.lexer(markdown), (token) => {
    if (token.type === "link" || token.type === "image") links.push(token);
  });
  return links;
}
