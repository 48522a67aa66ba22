// Compiles the Worker into build/. Arguments go to "cargo build", as in "node build.mjs --release".
import { execFileSync } from "node:child_process";
import { fileURLToPath } from "node:url";

const cargo = (...args) =>
  execFileSync("cargo", args, {
    cwd: fileURLToPath(new URL(".", import.meta.url)),
    stdio: ["ignore", "pipe", "inherit"],
    encoding: "utf8",
    maxBuffer: 2 ** 26,
  });

const options = ["--locked", "--quiet", "--target=wasm32-unknown-unknown", "--message-format=json-render-diagnostics"];
const wasm = cargo("build", ...options, ...process.argv.slice(2))
  .trim()
  .split("\n")
  .flatMap((line) => JSON.parse(line).filenames ?? [])
  .findLast((path) => path.endsWith(".wasm"));
cargo("run", "--locked", "--quiet", "--package=bucket-lease-wasm-tools", "--bin=bindgen", "--", wasm, "build");
