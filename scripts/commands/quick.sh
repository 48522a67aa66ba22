# quick: Run the tests that show the most in under two minutes, with no browser or workerd.
need_all_tools
source scripts/testing.sh

# What the Rust tests cannot show: the package's main calls on MinIO, its transports, and its types and layers.
files=(
  tests/api/{bad-input,every,holding,locks,lost-replies,once}.test.mjs
  tests/api/commit/faults.test.mjs
  tests/api/sharing/update.test.mjs
  tests/api/http/requests.test.mjs
  tests/cli/run.test.mjs
  tests/stores/{binding,replies}.test.mjs
  tests/project/{layers/layers,types/types}.test.mjs
  tests/mutants/mutants.test.mjs
)

step "Biome" node_modules/.bin/biome ci --error-on-warnings --colors=off
step "Rust tests" cargo test --locked --quiet --features "$NATIVE_FEATURES" --lib --test core
# Not optimised, since after an edit that would take longer to compile than these seeds take to run.
step "simulator" cargo run --locked --quiet --package bucket-lease-sim -- --seeds 300
step "build" node scripts/build.mjs
step "tsc" node_modules/.bin/tsc --project tsconfig.json
step "Node tests" node_tests "${files[@]}"
