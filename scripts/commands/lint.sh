# lint: Check formatting, lints and types.
need_all_tools

# A test that builds an example takes this as the sign that lint has compiled it.
export NATIVE_FEATURES
# Every feature that the Rust Worker can use.
WASM_FEATURES=test-routes$(printf ",bucket-lease/%s" aws-credentials azure gcs dynamodb tracing)
workspace=(--workspace --exclude bucket-lease-wasm-tools --features "$NATIVE_FEATURES")

# Runs a build with clippy as the compiler of our own crates. "cargo clippy" cannot use compiled dependencies, and would
# go through them all again; this is cheaper wherever they have to be compiled anyway.
linted() { RUSTC_WORKSPACE_WRAPPER=clippy-driver CLIPPY_ARGS=-Dwarnings "$@"; }

# Without libFuzzer they have no main function, so they are not linked.
lint_fuzz_targets() {
  local file
  for file in fuzz/targets/*.rs; do
    linted cargo rustc --locked --quiet --manifest-path fuzz/Cargo.toml --target-dir target --no-default-features \
      --bin "$(basename "$file" .rs)" -- -C linker=true || return
  done
}

check_types() {
  local project status=0
  for project in tsconfig.json $(find examples worker www -name tsconfig.json -not -path '*/node_modules/*'); do
    node_modules/.bin/tsc --project "$project" || status=1
  done
  return $status
}

# aws-sigv4 brings in tokio's "sync" feature, which is no runtime. Any other feature would be one.
check_no_tokio_runtime() {
  local tree features
  tree=$(cargo tree --locked --package bucket-lease --edges normal --prefix none --format '{p} {f}' "$@") || return
  features=$(awk '$1 == "tokio" { print $3 }' <<<"$tree" | tr , '\n' | grep -Ev '^(default|sync|)$' || true)
  [[ -z $features ]] || { say "The build \"$*\" turns on these tokio features:" "$features" && return 1; }
}

step "rustfmt" cargo fmt --all --check
step "Biome" node_modules/.bin/biome ci --error-on-warnings --colors=off
step "build" node scripts/build.mjs
step "tsc" check_types
step "no tokio runtime by default" check_no_tokio_runtime
step "no tokio runtime in the wasm" check_no_tokio_runtime --features js --target wasm32-unknown-unknown
step "clippy, wasm32 with js" linted node scripts/lint-core.mjs
step "clippy, build tools" linted cargo build --locked --quiet --package bucket-lease-wasm-tools
step "clippy, workspace" linted cargo build --locked --quiet --all-targets "${workspace[@]}"
step "clippy, core alone" linted cargo test --locked --quiet --lib --no-run --package bucket-lease
step "clippy, the Rust Worker" linted node worker/rust/build.mjs "--features=$WASM_FEATURES"
export RUST_WORKER_BUILT=1
step "rustfmt, fuzz targets" cargo fmt --manifest-path fuzz/Cargo.toml --check
step "clippy, fuzz targets" lint_fuzz_targets
