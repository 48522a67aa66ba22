import { readFileSync } from "node:fs";
import { resolve } from "node:path";

export const inCheckout = (path) => resolve(import.meta.dirname, "../..", path);

export const MANIFEST = JSON.parse(readFileSync(inCheckout("package.json"), "utf8"));
