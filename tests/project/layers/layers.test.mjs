// The project's own sources keep to the layers in layers.mjs.
import assert from "node:assert/strict";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { checkRust, checkTypeScript } from "./check.mjs";

const folder = (name) => fileURLToPath(new URL(`../../../${name}`, import.meta.url));
const assertNone = (violations) => assert.ok(violations.length === 0, `\n${violations.join("\n")}`);

test("src/ keeps to its layers", () => assertNone(checkRust(folder("src"))));

test("pkg/ keeps to its layers", () => assertNone(checkTypeScript(folder("pkg"))));
