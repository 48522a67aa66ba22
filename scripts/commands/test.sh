# test [FILE...]: Run lint, types and every test; or build, then run only these Node test files.
need_all_tools
need_node20
need_chromium

node_tests() { node --test --test-concurrency=2 --test-timeout=300000 --test-reporter=spec "$@"; }

if (($# > 0)); then
  step "build" node scripts/build.mjs
  step "Node tests" node_tests "$@"
else
  source scripts/commands/lint.sh
  step "Rust tests, core alone" cargo test --locked --quiet --package bucket-lease
  step "Rust tests, workspace with reqwest" cargo test --locked --quiet --workspace --features reqwest,aws-credentials
  step "simulator" cargo run --locked --quiet --profile sim --package bucket-lease-sim
  step "earlier releases" node scripts/build-releases.mjs
  step "Node tests" node_tests 'tests/**/*.test.mjs'
fi
