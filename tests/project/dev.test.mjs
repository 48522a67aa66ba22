// What ./dev says on a machine that lacks its tools. It runs in a copy of the scripts, with a PATH made for each case.
import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { cpSync, mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";

/** `programs` maps the name of each stand-in to what it prints. */
function dev(t, command, programs = {}) {
  const checkout = mkdtempSync(join(tmpdir(), "bucket-lease-dev-"));
  t.after(() => rmSync(checkout, { recursive: true }));
  for (const name of ["dev", "scripts", "environment.yml"]) {
    cpSync(new URL(`../../${name}`, import.meta.url), join(checkout, name), { recursive: true });
  }
  const bin = join(checkout, "bin");
  mkdirSync(bin);
  for (const name of ["bash", "cmp", "dirname"]) {
    symlinkSync(execFileSync("sh", ["-c", `command -v ${name}`], { encoding: "utf8" }).trim(), join(bin, name));
  }
  for (const [name, output] of Object.entries(programs)) {
    writeFileSync(join(bin, name), `#!/bin/sh\necho '${output}'\n`, { mode: 0o755 });
  }
  return spawnSync(join(checkout, "dev"), [command], { env: { PATH: bin }, encoding: "utf8" });
}

test("with no tools, the build names Rust, Node and conda, and where to get each", (t) => {
  const { status, stderr } = dev(t, "build");
  assert.equal(status, 1);
  assert.match(stderr, /Rust: .*rustup\.rs[\s\S]*Node 20 .*nodejs\.org[\s\S]*micromamba/);
});

test("a missing wasm target is named, and a Node too old for the demo", (t) => {
  const programs = { cargo: "", rustc: "/no/such/target", node: "20", npm: "" };
  const build = dev(t, "build", programs);
  assert.equal(build.status, 1);
  assert.match(build.stderr, /rustup target add wasm32-unknown-unknown/);
  assert.doesNotMatch(build.stderr, /Node/);
  assert.match(dev(t, "demo", programs).stderr, /Node 22 or newer/);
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
