# test [FILE...]: Run lint, types and every test; or build, then run only these Node test files.
need_all_tools
need_node20
need_chromium

node_tests() { node --test --test-concurrency=4 --test-timeout=300000 --test-reporter=spec "$@"; }

if (($# > 0)); then
  step "build" node scripts/build.mjs
  step "Node tests" node_tests "$@"
else
  # Each of these leaves a core idle for long stretches, and so does lint. Their own steps report any failure.
  { cargo build --locked --profile sim --package bucket-lease-sim && node scripts/build-releases.mjs; } &>/dev/null &
  source scripts/commands/lint.sh
  wait
  step "Rust tests, core alone" cargo test --locked --quiet --package bucket-lease
  step "Rust tests, workspace with reqwest" \
    cargo test --locked --quiet --workspace --exclude bucket-lease-bindgen --features reqwest
  step "simulator" cargo run --locked --quiet --profile sim --package bucket-lease-sim
  step "earlier releases" node scripts/build-releases.mjs
  step "Node tests" node_tests 'tests/**/*.test.mjs'
fi
