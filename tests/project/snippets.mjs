// The code blocks of the project's Markdown.
import assert from "node:assert/strict";
import { globSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));

/** The manual's pages that each teach a task. */
export const GUIDES = "start state jobs schedules refresh http leases locks commits zarr command-line errors"
  .split(" ")
  .map((name) => `docs/${name}.md`);

/** Each has its `page`, the `line` of its first line of code, its `language` and its `code`. */
export function codeBlocks() {
  const pages = globSync(["README.md", "docs/*.md", "worker/**/README.md"], {
    cwd: ROOT,
    exclude: ["**/node_modules/**"],
  });
  return pages.sort().flatMap((page) => {
    const text = readFileSync(`${ROOT}/${page}`, "utf8");
    return Array.from(text.matchAll(/^( *)```(\w*).*\n([\s\S]*?)^\1```/gm), ({ 2: language, 3: code, index }) => ({
      page,
      line: text.slice(0, index).split("\n").length + 1,
      language: { typescript: "ts", javascript: "js", mjs: "js" }[language] ?? language,
      code,
    }));
  });
}

/** The URL of a file in examples/recipes/. */
export const recipeFile = (name) => pathToFileURL(join(ROOT, "examples/recipes", name));

/** Saves the one block of `page` that contains `text` as a file that can import the package, until the tests end. */
export function saveBlock(page, text) {
  const blocks = codeBlocks().filter((block) => block.page === page && block.code.includes(text));
  assert.equal(blocks.length, 1, `blocks of ${page} with "${text}"`);
  mkdirSync(join(ROOT, "target"), { recursive: true });
  const folder = mkdtempSync(join(ROOT, "target", "snippet-"));
  process.once("exit", () => rmSync(folder, { recursive: true }));
  const file = join(folder, `snippet.${blocks[0].language}`);
  writeFileSync(file, blocks[0].code);
  return pathToFileURL(file);
}
