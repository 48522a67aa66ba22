// Keeps the mutants in step with the source between runs of ./dev mutants.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { mutants, mutate } from "./mutants.mjs";

const read = (path) => readFileSync(new URL(`../../${path}`, import.meta.url), "utf8");

test("every mutant still applies, and its test still exists", () => {
  assert.ok(mutants.length > 0);
  assert.equal(new Set(mutants.map(({ name }) => name)).size, mutants.length);
  for (const mutant of mutants) {
    const source = read(mutant.file);
    assert.notEqual(mutate(mutant, source), source);
    const path = mutant.test.split("::");
    const [name, module] = [path.pop(), path.join("/")];
    assert.ok(read(`tests/core/${module}.rs`).includes(`fn ${name}()`), `${mutant.name}: no test ${mutant.test}`);
  }
});

test("text that is missing or ambiguous is refused", () => {
  const mutant = { name: "example", file: "example.rs", edits: [["rule", ""]] };
  assert.throws(() => mutate(mutant, "nothing"), /finds it 0 times/);
  assert.throws(() => mutate(mutant, "rule rule"), /finds it 2 times/);
});
