// For "./dev lint", which makes clippy the compiler: compiles the package's core on the dependencies of its real build.
import { cargoOnCore } from "./build/cargo.mjs";

const unoptimized = "--config=profile.wasm.package.bucket-lease.opt-level=0";
process.exitCode = cargoOnCore(["build", "--locked", unoptimized], { stdio: "inherit" }).status ?? 1;
