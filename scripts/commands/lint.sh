# lint: Check formatting, lints and types.
need_all_tools

clippy() { cargo clippy --locked --quiet "$@" -- -D warnings; }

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
step "clippy" clippy --workspace --all-targets --features reqwest,aws-credentials
step "clippy, wasm32 with js" clippy --target wasm32-unknown-unknown --features js
step "clippy, wasm32 with reqwest" clippy --target wasm32-unknown-unknown --features reqwest,aws-credentials
step "rustfmt, fuzz targets" cargo fmt --manifest-path fuzz/Cargo.toml --check
step "clippy, fuzz targets" clippy --manifest-path fuzz/Cargo.toml --target-dir target --no-default-features
