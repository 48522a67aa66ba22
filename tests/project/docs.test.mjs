// The manual keeps its shape. Every TypeScript and JavaScript block in the docs compiles against the built package, and
// runs if it can on memory().
import assert from "node:assert/strict";
import { globSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, describe, test } from "node:test";
import { spawnNode } from "../support/children.mjs";
import { codeBlocks, GUIDES, ROOT } from "./snippets.mjs";
import { standIns } from "./stand-ins.mjs";
import { typeErrors } from "./types/tsc.mjs";

const PRELUDE = join(import.meta.dirname, "prelude.d.ts");
const WORKERS = join(import.meta.dirname, "workers.d.ts");
const snippets = codeBlocks().filter(({ language }) => ["ts", "js"].includes(language));

// Inside the package, so that its own name resolves.
mkdirSync(join(ROOT, "target"), { recursive: true });
const folder = mkdtempSync(join(ROOT, "target", "snippets-"));
after(() => rmSync(folder, { recursive: true }));

/** The file's name tells the page, and its line numbers are the page's. */
function save({ page, line, language }, purpose, code) {
  const file = join(folder, `${page.replaceAll("/", "_")}.${line}.${purpose}.${language}`);
  writeFileSync(file, "\n".repeat(line - 1) + code);
  return file;
}

const given = await standIns();
const declared = Array.from(readFileSync(PRELUDE, "utf8").matchAll(/(?:const|function) (\w+)/g), ([, name]) => name);
const typesOnly = declared.filter((name) => !(name in given));

function canRun({ code }) {
  const available =
    /^(bucket-lease(\/zarr|\/http|\/web-locks|\/node|\/vercel|\/netlify)?|cloudflare:workers|zarrita|node:(assert.*|crypto|test|timers.*))$/;
  const imports = Array.from(code.matchAll(/(?:from |import[ (])"(.+?)"/g), ([, source]) => source);
  return (
    imports.every((source) => available.test(source)) &&
    !/await fetch\(|=> fetch\(|require\(/.test(code) &&
    !typesOnly.some((name) => new RegExp(`\\b${name}\\b`).test(code))
  );
}

describe("the manual", () => {
  const read = (page) => readFileSync(join(ROOT, page), "utf8");
  const pages = globSync("docs/*.md", { cwd: ROOT });

  test("has at most 15,000 words for users, code included", () => {
    const forUsers = ["README.md", ...pages.filter((page) => !/\/(protocol|architecture|simulator)\.md$/.test(page))];
    const words = forUsers.flatMap((page) => read(page).match(/\S+/g)).length;
    assert.ok(words <= 15_000, `It has ${words}. What an option means belongs in its doc comment, or in --help.`);
  });

  test("is listed whole in the README", () => {
    const [list] = read("README.md").match(/^## Manual\n[\s\S]*?^## /m);
    assert.deepEqual(list.match(/docs\/[\w-]+\.md/g).sort(), pages.toSorted());
  });

  test("opens each guide with code", () => {
    for (const page of GUIDES) assert.match(read(page), /^# .+\n\n(.+\n){1,3}\n```/, page);
  });
});

describe("snippets in the docs", { concurrency: 3 }, () => {
  test("all compile", async (t) => {
    const mistake = { page: "mistake", line: 1, language: "js", code: 'await leases.acquire("n", { tll: "5s" });' };
    const files = [...snippets, mistake].map((snippet) => save(snippet, "check", snippet.code));
    const compilerOptions = { allowJs: true, checkJs: true, noImplicitAny: false, moduleDetection: "force" };
    const sources = { include: [], files: [PRELUDE, WORKERS, ...files] };
    const project = { extends: join(ROOT, "tsconfig.json"), compilerOptions, ...sources };
    writeFileSync(join(folder, "tsconfig.json"), JSON.stringify(project));

    // JavaScript has no way to say what a lease's value is, so there its use is not an error.
    const isUntypedValue = (error) => /\.js\(.*(on type '\{\}'|of type 'unknown')/.test(error);
    const errors = (await typeErrors(t, folder)).filter((error) => !isUntypedValue(error));
    const planted = errors.filter((error) => error.startsWith("mistake"));
    assert.deepEqual(
      errors.filter((error) => !planted.includes(error)),
      [],
    );
    assert.equal(planted.length, 1, "the planted mistake is found");
    t.diagnostic(`${snippets.length} compiled, of which ${snippets.filter(canRun).length} also run`);
  });

  test("every block of a guide can run", () => {
    const blocks = snippets.filter(({ page }) => GUIDES.includes(page));
    assert.ok(blocks.length > 0);
    assert.deepEqual(
      blocks.filter((snippet) => !canRun(snippet)),
      [],
    );
  });

  // jobs.test.mjs, owed.test.mjs and recipes.test.mjs call these, which running them here would not.
  const onlyDefines = ({ page, code }) =>
    GUIDES.includes(page) && /^export (?!default|async function savePrice)/m.test(code);

  for (const snippet of snippets.filter((each) => canRun(each) && !onlyDefines(each))) {
    test(`${snippet.page}:${snippet.line} runs`, async (t) => {
      const offline = JSON.stringify(import.meta.resolve("./offline.mjs"));
      const code = snippet.code.replaceAll(/"(bucket-lease(\/node|\/vercel|\/netlify)?|cloudflare:workers)"/g, offline);
      const child = spawnNode(t, new URL("run.mjs", import.meta.url), {
        args: [save(snippet, "run", code)],
        // Or a snippet that uses node:test would report to this run.
        env: { NODE_TEST_CONTEXT: undefined },
      });
      const { code: status, stdout, stderr } = await child.exited;
      assert.equal(status, 0, stdout + stderr);
    });
  }
});
