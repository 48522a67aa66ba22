// A Vite plugin that puts the README and docs/ beside the demo, as pages under manual/.
import { readdirSync, readFileSync } from "node:fs";
import { posix } from "node:path";
import { Marked } from "marked";
import { gfmHeadingId } from "marked-gfm-heading-id";

const read = (path) => readFileSync(new URL(`../${path}`, import.meta.url));
const outputOf = (path) => (path === "README.md" ? "index.html" : posix.basename(path).replace(/\.md$/, ".html"));

function render(path, sources) {
  /** Undefined for a file that is not on the site, such as a test. */
  function address(href) {
    if (/^(https?:|#)/.test(href)) return href;
    const [file, anchor] = href.split("#");
    const target = posix.join(posix.dirname(path), file);
    return sources.includes(target) ? [outputOf(target), anchor].filter(Boolean).join("#") : undefined;
  }
  const walkTokens = (token) => {
    if (token.type !== "link" && token.type !== "image") return;
    token.href = address(token.href);
    if (!token.href) token.type = "text";
  };
  const body = new Marked(gfmHeadingId(), { walkTokens }).parse(read(path).toString());
  return `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${body.match(/<h1[^>]*>([^<]*)/)[1]}</title>
<link rel="icon" href="icon.svg">
<link rel="stylesheet" href="base.css">
<link rel="stylesheet" href="manual.css">
<header class="masthead">
<p class="brand"><img src="icon.svg" alt="" width="24" height="24">bucket-lease</p>
<nav aria-label="Site"><a href="../index.html">Demo</a><a href="index.html#documentation">All pages</a></nav>
</header>
<main>${body}</main>
</html>
`;
}

export const manual = {
  name: "manual",
  generateBundle() {
    const docs = readdirSync(new URL("../docs", import.meta.url)).map((file) => `docs/${file}`);
    const assets = ["www/icon.svg", "www/styles/base.css", "www/styles/manual.css"];
    const sources = ["README.md", "CHANGELOG.md", ...docs, ...assets];
    for (const path of sources) {
      const source = path.endsWith(".md") ? render(path, sources) : read(path);
      this.emitFile({ type: "asset", fileName: `manual/${outputOf(path)}`, source });
    }
  },
};
