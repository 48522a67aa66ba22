# What "test" and "quick" share: the tests' environment, and the way to run Node's.

# Stores follow these, and the tests choose their own.
unset "${!AWS_ENDPOINT_URL@}" AWS_IGNORE_CONFIGURED_ENDPOINT_URLS STORAGE_EMULATOR_HOST

# The stores sync each write, which costs far less in memory. It must hold a few GiB, and allow programs to run.
use_memory_for_temporary_files() {
  [[ -z ${TMPDIR:-} && -w /dev/shm ]] || return 0
  grep -qs ' /dev/shm .*noexec' /proc/mounts && return
  (($(df -Pk /dev/shm | awk 'NR == 2 { print $4 }') < 6 * 2 ** 20)) || export TMPDIR=/dev/shm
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
