# test [FILE...]: Run lint, types and every test; or build, then run only these Node test files.
need_all_tools

# Stores follow these, and the tests choose their own.
unset "${!AWS_ENDPOINT_URL@}" AWS_IGNORE_CONFIGURED_ENDPOINT_URLS STORAGE_EMULATOR_HOST

# The stores sync each write, which costs far less in memory. It must hold a few GiB, and allow programs to run.
use_memory_for_temporary_files() {
  [[ -z ${TMPDIR:-} && -w /dev/shm ]] || return 0
  grep -qs ' /dev/shm .*noexec' /proc/mounts && return
  (($(df -Pk /dev/shm | awk 'NR == 2 { print $4 }') < 6 * 2 ** 20)) || export TMPDIR=/dev/shm
}

need_runtimes() {
  need_node20
  need_chromium
}

# conda's Node lacks the snapshot that official builds start from, so each of the tests' hundreds of processes would
# compile Node's own library. A snapshot of an empty script stands in. tests/support/children.mjs passes it on.
# The runner itself must not start from it: it would lose its flags, and run one file at a time.
node_tests() {
  local cache=$PWD/target/node-cache
  mkdir -p "$cache"
  : >"$cache/empty.cjs"
  node --snapshot-blob="$cache/snapshot.$$" --build-snapshot "$cache/empty.cjs" || return
  # Another run may be reading it.
  mv "$cache/snapshot.$$" "$cache/snapshot"
  NODE_COMPILE_CACHE=$cache TEST_NODE_SNAPSHOT=$cache/snapshot \
    node --test --test-concurrency=4 --test-timeout=300000 --test-reporter=spec "$@"
}

use_memory_for_temporary_files
if (($# > 0)); then
  need_runtimes
  step "build" node scripts/build.mjs
  step "Node tests" node_tests "$@"
else
  start runtimes need_runtimes
  # It takes only the time that the steps leave idle. That suits work with no deadline which does not build in
  # target/debug, where it would hold Cargo's lock against the steps.
  start simulator nice -n 19 cargo run --locked --quiet --profile sim --package bucket-lease-sim
  source scripts/commands/lint.sh
  # Lint has compiled these.
  step "Rust tests, core alone" linted cargo test --locked --quiet --package bucket-lease
  step "Rust tests, workspace" linted cargo test --locked --quiet "${workspace[@]}"
  step "Node 20 and Chromium" finish runtimes
  step "Node tests" node_tests 'tests/**/*.test.mjs'
  step "simulator" finish simulator
fi
