// What ./dev says on a machine that lacks its tools. It runs in a copy of the scripts, with a PATH made for each case.
import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { MANIFEST } from "../../scripts/release/checkout.mjs";

/** With the scripts and the manifests, which `edits` may change. */
function copyCheckout(t, edits = {}) {
  const checkout = mkdtempSync(join(tmpdir(), "bucket-lease-dev-"));
  t.after(() => rmSync(checkout, { recursive: true }));
  for (const name of ["dev", "scripts", "environment.yml", "package.json", "Cargo.toml", "CHANGELOG.md"]) {
    cpSync(new URL(`../../${name}`, import.meta.url), join(checkout, name), { recursive: true });
    if (edits[name]) writeFileSync(join(checkout, name), edits[name](readFileSync(join(checkout, name), "utf8")));
  }
  return checkout;
}

/** `programs` maps the name of each stand-in to what it prints. */
function dev(t, command, { programs = {}, edits, env } = {}) {
  const checkout = copyCheckout(t, edits);
  const bin = join(checkout, "bin");
  mkdirSync(bin);
  for (const name of ["bash", "cmp", "dirname"]) {
    symlinkSync(execFileSync("sh", ["-c", `command -v ${name}`], { encoding: "utf8" }).trim(), join(bin, name));
  }
  for (const [name, output] of Object.entries(programs)) {
    writeFileSync(join(bin, name), `#!/bin/sh\necho '${output}'\n`, { mode: 0o755 });
  }
  return spawnSync(join(checkout, "dev"), command.split(" "), { env: { ...env, PATH: bin }, encoding: "utf8" });
}

test("with no tools, the build names Rust, Node and conda, and where to get each", (t) => {
  const { status, stderr } = dev(t, "build");
  assert.equal(status, 1);
  assert.match(stderr, /Rust: .*rustup\.rs[\s\S]*Node 20 .*nodejs\.org[\s\S]*micromamba/);
});

test("a missing wasm target is named, and a Node too old for the demo", (t) => {
  const programs = { cargo: "", rustc: "/no/such/target", node: "20", npm: "" };
  const build = dev(t, "build", { programs });
  assert.equal(build.status, 1);
  assert.match(build.stderr, /rustup target add wasm32-unknown-unknown/);
  assert.doesNotMatch(build.stderr, /Node/);
  assert.match(dev(t, "demo", { programs }).stderr, /Node 22 or newer/);
});

test("the tests ask for conda", (t) => {
  const { status, stderr } = dev(t, "test");
  assert.equal(status, 1);
  assert.match(stderr, /environment\.yml\. Install micromamba/);
});

test("help lists the commands, and an unknown one is refused", (t) => {
  assert.match(dev(t, "--help").stdout, /build +Build[\s\S]*demo +Race[\s\S]*test \[FILE\.\.\.\] +Run/);
  const { status, stderr } = dev(t, "../tools");
  assert.equal(status, 2);
  assert.match(stderr, /no command/);
});

test("a release goes ahead only as a dry run, and only if its versions agree", (t) => {
  const { version } = MANIFEST;
  const [released, tagged] = [() => `# Changelog\n\n## ${version}\n`, { GITHUB_REF_TYPE: "tag" }];
  function release(edits, tag = `v${version}`) {
    const env = { ...tagged, GITHUB_REF_NAME: tag };
    return dev(t, "release --dry-run", { edits: { "CHANGELOG.md": released, ...edits }, env }).stderr;
  }
  assert.match(release(), /needs the tools in environment\.yml/, "it got past the checks");
  assert.match(release({}, "v9.9.9"), /the tag is "v9\.9\.9"/);
  assert.match(release({ "Cargo.toml": (text) => text.replace(version, "9.9.9") }), /Cargo\.toml is "9\.9\.9"/);
  assert.match(release({ "CHANGELOG.md": () => `\n## Unreleased\n${released()}` }), /CHANGELOG\.md is "Unreleased"/);
  assert.match(dev(t, "release").stderr, /Only the release workflow publishes/);
});

test("the release workflow writes its repository into both manifests, once", (t) => {
  const cwd = copyCheckout(t);
  const env = { GITHUB_SERVER_URL: "https://git.invalid", GITHUB_REPOSITORY: "owner/name" };
  for (const _ of [1, 2]) execFileSync(process.execPath, ["scripts/release/name-repository.mjs"], { cwd, env });
  const read = (name) => readFileSync(join(cwd, name), "utf8");
  const repository = { type: "git", url: "git+https://git.invalid/owner/name.git" };
  assert.deepEqual(JSON.parse(read("package.json")), { ...MANIFEST, repository });
  assert.match(read("Cargo.toml"), /^\[package\]\nrepository = "https:\/\/git\.invalid\/owner\/name"\nname = /);
});
