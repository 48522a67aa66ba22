// The check of pkg/, on small packages: one that keeps the rules, and the same with one fault at a time.
import assert from "node:assert/strict";
import { test } from "node:test";
import { checkTypeScript } from "./check.mjs";
import { writeTree } from "./fixture.mjs";

const GOOD = {
  "wasm.d.ts": 'declare module "*.wasm" {}',
  "base/error.ts": `// import "../api/leases.js";\nexport const hint = 'import "bucket-lease"';`,
  "base/types.ts": 'import type { LeaseError } from "./error.js";',
  "driver/run.ts": 'import { start } from "#core"; import "../base/error.js";',
  "stores/s3.ts": 'import type { Effect } from "#core"; import "../driver/run.js";',
  "api/leases.ts": 'import "#core"; import "../stores/s3.js";',
  "index.ts": 'export * from "./api/leases.js";',
  "entries/workerd.ts": 'import wasm from "./core.wasm"; export * from "../index.js";',
  "http/index.ts": 'import "bucket-lease"; import "../base/error.js";',
  "web-locks/index.ts": 'import "bucket-lease"; import "../base/error.js";',
  "zarr/index.ts": 'import "bucket-lease"; import "zarrita";',
  "cli/main.ts": 'import "bucket-lease"; import "node:fs"; import "./run/job.js";',
  "cli/run/job.ts": 'import "../../base/error.js";',
};

const check = (t, changes) => checkTypeScript(writeTree(t, "pkg", { ...GOOD, ...changes }));

test("a package that keeps the rules passes", (t) => assert.deepEqual(check(t, {}), []));

test("a later layer is reported in every form of import", (t) => {
  const forms = [
    "import { a } from PATH;",
    "import type { B } from PATH;",
    "import PATH;",
    "export * from PATH;",
    "export type { C } from PATH;",
    "const d = () => import(PATH);",
    "type E = import(PATH).E;",
  ];
  const text = forms.join("\n").replaceAll("PATH", '"../api/leases.js"');
  assert.deepEqual(
    check(t, { "driver/run.ts": text }),
    forms.map((_, index) => `pkg/driver/run.ts:${index + 1} imports ../api/leases.js: driver may not import api`),
  );
});

const FORBIDDEN = [
  ["api/leases.ts", "bucket-lease", "api may not import index.ts"],
  ["index.ts", "./entries/workerd.js", "index.ts may not import entries"],
  ["zarr/index.ts", "../cli/main.js", "zarr may not import cli"],
  ["cli/main.ts", "../zarr/index.js", "cli may not import zarr"],
  ["cli/main.ts", "bucket-lease/zarr", "cli may not import zarr"],
  ["cli/main.ts", "bucket-lease/http", "cli may not import http"],
  ["cli/main.ts", "bucket-lease/web-locks", "cli may not import web-locks"],
  ["http/index.ts", "../zarr/index.js", "http may not import zarr"],
  ["base/error.ts", "#core", "only driver, stores, api may import it"],
  ["entries/workerd.ts", "#core", "only driver, stores, api may import it"],
];
for (const [file, specifier, why] of FORBIDDEN) {
  test(`${file} may not import ${specifier}`, (t) => {
    assert.deepEqual(check(t, { [file]: `import "${specifier}";` }), [`pkg/${file}:1 imports ${specifier}: ${why}`]);
  });
}

test("a loose file and an unknown folder are reported", (t) => {
  assert.deepEqual(check(t, { "term.ts": "", "util/text.ts": "" }), [
    "pkg/term.ts: lies outside every layer",
    "pkg/util/text.ts: util is not a layer",
  ]);
});

test("a cycle of type-only imports is reported", (t) => {
  assert.deepEqual(check(t, { "base/error.ts": 'import type {\n  Kind,\n} from "./types.js";' }), [
    "cycle: pkg/base/error.ts:3 imports ./types.js, pkg/base/types.ts:1 imports ./error.js",
  ]);
});
