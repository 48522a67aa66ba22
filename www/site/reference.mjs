// The reference: TypeDoc's pages for the built declarations of each entry that the package exports.
import { globSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, relative } from "node:path";
import { Application, JSX, PageEvent, RendererEvent, TSConfigReader } from "typedoc";
import { inCheckout, MANIFEST } from "../../scripts/release/checkout.mjs";

const FOLDER = "reference";

/** The name that each entry is imported by, and its declarations as an ES module. */
const ENTRIES = Object.entries(MANIFEST.exports).flatMap(([path, conditions]) => {
  const types = conditions.types ?? conditions.default?.types;
  return types ? [{ name: MANIFEST.name + path.slice(1), file: inCheckout(types) }] : [];
});

const OPTIONS = {
  entryPoints: ENTRIES.map(({ file }) => file),
  name: `${MANIFEST.name} reference`,
  readme: "none",
  // Many options' types are not exported by name, and are documented all the same.
  plugin: [import.meta.resolve("typedoc-plugin-missing-exports")],
  placeInternalsInOwningModule: true,
  excludeExternals: true,
  excludePrivate: true,
  disableSources: true,
  // Lint has checked them.
  skipErrorChecking: true,
  validation: { invalidLink: true, notExported: false },
  highlightLanguages: ["typescript", "javascript", "json", "shellscript"],
  searchInComments: true,
  sortEntryPoints: false,
  navigation: { includeFolders: false },
  visibilityFilters: {},
  includeHierarchySummary: false,
  hideGenerator: true,
  customCss: inCheckout("www/styles/reference.css"),
  favicon: inCheckout("www/icon.svg"),
  logLevel: "Warn",
};

function linkToSite({ renderer }) {
  const links = { Demo: "../index.html", Manual: "../manual/index.html" };
  renderer.hooks.on("sidebar.begin", (context) => {
    const link = ([text, page]) => JSX.createElement("a", { href: context.relativeURL(page) }, text);
    return JSX.createElement("nav", { class: "tsd-navigation site-links" }, Object.entries(links).map(link));
  });
}

/** Marks what Pagefind should read, and keeps a tag such as "Optional" from running into the name after it. */
function prepareForSearch({ renderer }) {
  renderer.on(PageEvent.END, (page) => {
    page.contents = page.contents
      .replace(/<code class="tsd-tag">\w+<\/code>/g, "$& ")
      .replace('<div class="col-content"', "$& data-pagefind-body")
      .replace(/class="(tsd-breadcrumb|tsd-panel-group tsd-index-group|tsd-sources)"/g, "$& data-pagefind-ignore");
  });
}

/** For each name, such as "Leases.once" or "bucket-lease/http", its page. The first entry that has a name keeps it. */
function pagesByName(modules, router) {
  const pages = new Map();
  function add(name, reflection) {
    if (!pages.has(name) && router.hasUrl(reflection)) pages.set(name, `${FOLDER}/${router.getFullUrl(reflection)}`);
  }
  for (const module of modules) {
    add(module.name, module);
    for (const item of module.children ?? []) {
      add(item.name, item);
      for (const member of item.children ?? []) add(`${item.name}.${member.name}`, member);
    }
  }
  return pages;
}

async function generate(scratch) {
  const tsconfig = join(scratch, "tsconfig.json");
  const project = { extends: inCheckout("tsconfig.json"), include: [], files: OPTIONS.entryPoints };
  writeFileSync(tsconfig, JSON.stringify({ ...project, compilerOptions: { types: [] } }));
  const app = await Application.bootstrapWithPlugins({ ...OPTIONS, tsconfig }, [new TSConfigReader()]);
  linkToSite(app);
  prepareForSearch(app);

  const converted = await app.convert();
  const modules = ENTRIES.map(({ name, file }) => {
    const isEntry = (module) => converted.getSymbolIdFromReflection(module).fileName === file;
    return Object.assign(converted.children.find(isEntry), { name });
  });
  app.validate(converted);

  let pages;
  app.renderer.on(RendererEvent.END, () => {
    pages = pagesByName(modules, app.renderer.router);
  });
  await app.generateDocs(converted, join(scratch, FOLDER));
  if (app.logger.hasErrors() || app.logger.hasWarnings()) throw new Error("TypeDoc found the faults above.");
  return pages;
}

/** `pageOf` takes a link's text, and gives the page of the name in it, or else the first page. */
export async function buildReference() {
  const scratch = mkdtempSync(join(tmpdir(), "bucket-lease-reference-"));
  try {
    const pages = await generate(scratch);
    const paths = globSync(join(scratch, FOLDER, "**/*.*"));
    return {
      files: new Map(paths.map((path) => [relative(scratch, path), readFileSync(path)])),
      pageOf: (text) => pages.get(text.match(/^`(.+?)(?:\(\))?`$/)?.[1]) ?? `${FOLDER}/index.html`,
    };
  } finally {
    rmSync(scratch, { recursive: true });
  }
}
