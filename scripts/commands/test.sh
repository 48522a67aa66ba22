# test [FILE...]: Run lint, types and every test; or build, then run only these Node test files.
need_all_tools
source scripts/testing.sh

need_runtimes() {
  need_node20
  need_chromium
}

simulate() {
  local run=(nice -n 19 cargo run --locked --quiet --profile sim --package bucket-lease-sim)
  "${run[@]}" && "${run[@]}" -- explore --quick
}

if (($# > 0)); then
  need_runtimes
  step "build" node scripts/build.mjs
  step "Node tests" node_tests "$@"
else
  start runtimes need_runtimes
  # It takes only the time that the steps leave idle. That suits work with no deadline which does not build in
  # target/debug, where it would hold Cargo's lock against the steps.
  start simulator simulate
  source scripts/commands/lint.sh
  # Lint has compiled these.
  step "Rust tests, core alone" linted cargo test --locked --quiet --lib --package bucket-lease
  step "Rust tests, workspace" linted cargo test --locked --quiet "${workspace[@]}"
  step "Node 20 and Chromium" finish runtimes
  step "Node tests" node_tests 'tests/**/*.test.mjs'
  step "simulator" finish simulator
fi
