# explore [OPTION...]: Run the core through every schedule of small scenarios. Options: SCENARIO, --quick, --help.
need_build_tools
cargo run --locked --quiet --profile sim --package bucket-lease-sim -- explore "$@"
