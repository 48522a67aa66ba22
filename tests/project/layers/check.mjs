// Checks a source tree against its layers. Each check returns one line of text for each violation.
import { readdirSync, readFileSync, statSync } from "node:fs";
import { basename, join, sep } from "node:path";
import { findCycles } from "./cycles.mjs";
import { importProblem, placeProblem, RUST, TYPESCRIPT } from "./layers.mjs";
import { rustImports } from "./rust-imports.mjs";
import { typeScriptImports } from "./typescript-imports.mjs";

const RUST_TEST_CODE = /(^|\/)tests(\/|\.rs$)/;

function filesUnder(root) {
  return readdirSync(root, { recursive: true })
    .filter((path) => !basename(path).startsWith(".") && statSync(join(root, path)).isFile())
    .map((path) => path.replaceAll(sep, "/"))
    .sort();
}

function readSources(root, files, extension) {
  const sources = files.filter((file) => extension.test(file));
  return new Map(sources.map((file) => [file, readFileSync(join(root, file), "utf8")]));
}

/** An import is `{ file, line, text, target? }`, where `target` is the imported file if the tree has it. */
function violations(root, layers, files, imports) {
  const show = ({ file, line, text }) => `${basename(root)}/${file}:${line} imports ${text}`;
  const found = [];
  for (const file of files) {
    const problem = placeProblem(layers, file);
    if (problem) found.push(`${basename(root)}/${file}: ${problem}`);
  }
  // An import that is reported already would only come up again in every cycle through it.
  const allowed = [];
  for (const each of imports.filter(({ file, target }) => file !== target)) {
    const problem = importProblem(layers, each);
    if (problem) found.push(`${show(each)}: ${problem}`);
    else if (each.target) allowed.push(each);
  }
  return [...found, ...findCycles(allowed).map((cycle) => `cycle: ${cycle.map(show).join(", ")}`)];
}

export function checkRust(root) {
  const files = filesUnder(root).filter((file) => !RUST_TEST_CODE.test(file));
  return violations(root, RUST, files, rustImports(readSources(root, files, /\.rs$/)));
}

export function checkTypeScript(root) {
  const files = filesUnder(root);
  const sources = readSources(root, files, /\.[cm]?[jt]s$/);
  return violations(root, TYPESCRIPT, files, typeScriptImports(sources, TYPESCRIPT.aliases));
}
