// The manual: the README, and a page for every file of the checkout that can be reached from it by links.
import { existsSync, globSync, readFileSync, statSync } from "node:fs";
import { basename, posix } from "node:path";
import { Marked } from "marked";
import { getHeadingList, gfmHeadingId } from "marked-gfm-heading-id";
import { inCheckout } from "../../scripts/release/checkout.mjs";
import { isRelative, linksIn } from "../../scripts/release/markdown.mjs";
import { ASSETS, layOut } from "./layout.mjs";
import { addressOn } from "./links.mjs";

const isImage = (path) => /\.(png|svg)$/.test(path);
const isTypes = (path) => /^pkg\/.*\.ts$/.test(path);
const read = (path) => readFileSync(inCheckout(path), "utf8");

/** docs/ is the top of the manual, and all else keeps its folder. */
function outputOf(path) {
  const file = path.replace(/^docs\//, "").replace(/README\.md$/, "index.md");
  return `manual/${isImage(file) ? file : `${file.replace(/\.md$/, "")}.html`}`;
}

/** The README's list under "Manual". */
function chapters() {
  const list = read("README.md").match(/^## Manual\n[\s\S]*?(?=^## |$(?![\s\S]))/m)?.[0] ?? "";
  const links = linksIn(list).filter(({ href }) => /^docs\/[^#]+\.md$/.test(href));
  if (links.length === 0) throw new Error('README.md lists no pages of docs/ under "## Manual".');
  return links.map(({ href, text }) => ({ title: text, page: outputOf(href) }));
}

/** A folder becomes a list of its sources, and a source file a block of code. */
function markdownOf(path) {
  if (path.endsWith(".md")) return read(path);
  if (statSync(inCheckout(path)).isFile()) return `# ${path}\n\n~~~~~~\n${read(path)}~~~~~~`;
  const exclude = (file) => ["build", "node_modules", "target"].includes(basename(file));
  const files = globSync("**/*.*", { cwd: inCheckout(path), exclude }).sort();
  return `# ${path}/\n\n${files.map((file) => `- [${file}](${basename(path)}/${file})`).join("\n")}`;
}

/** What a link of the page `from` stands for. A folder with a README stands for that. */
function targetOf(from, file) {
  const path = posix.join(posix.dirname(from), decodeURI(file)).replace(/\/$/, "");
  if (path.startsWith("..") || !existsSync(inCheckout(path)))
    throw new Error(`${from} links to ${file}, which is not there.`);
  return existsSync(inCheckout(`${path}/README.md`)) ? posix.join(path, "README.md") : path;
}

/** Labels each cell with its column, for narrow screens, where a row is shown as a list. */
function labelCells(table) {
  const labels = Array.from(table.matchAll(/<th\b[^>]*>(.*?)<\/th>/g), ([, html]) => html.replace(/<.*?>/g, ""));
  let cells = 0;
  return table.replace(/<td\b/g, () => `<td data-label="${labels[cells++ % labels.length]}"`);
}

/** Adds the files that the page links to to `reached`. */
export function render(path, markdown, reached, referencePageOf) {
  function walkTokens(token) {
    if ((token.type !== "link" && token.type !== "image") || !isRelative(token.href)) return;
    const [file, anchor] = token.href.split(/(?=#)/);
    if (file.startsWith("#")) return;
    const target = targetOf(path, file);
    if (!isTypes(target)) reached.add(target);
    token.href = addressOn(
      outputOf(path),
      isTypes(target) ? referencePageOf(token.text) : outputOf(target) + (anchor ?? ""),
    );
  }
  const html = new Marked(gfmHeadingId(), { walkTokens }).parse(markdown);
  return { body: html.replace(/<table>[\s\S]*?<\/table>/g, labelCells), headings: getHeadingList() };
}

export function buildManual(referencePageOf) {
  const files = new Map(Object.entries(ASSETS).map(([output, path]) => [output, read(path)]));
  const [reached, pages] = [new Set(["README.md"]), chapters()];
  for (const path of reached) {
    const page = outputOf(path);
    if (isImage(path)) files.set(page, readFileSync(inCheckout(path)));
    else {
      const isProse = path.endsWith(".md");
      files.set(page, layOut({ page, pages, isProse, ...render(path, markdownOf(path), reached, referencePageOf) }));
    }
  }
  return files;
}
