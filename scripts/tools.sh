# What the commands share: finding or installing tools, and timed steps. Progress goes to stderr.

export WRANGLER_SEND_METRICS=false
export npm_config_audit=false npm_config_fund=false npm_config_update_notifier=false

# Every feature that a native program can use.
NATIVE_FEATURES=reqwest,aws-credentials,azure,gcs,dynamodb,conformance,object-store,tracing

say() { printf '%s\n' "$@" >&2; }
die() { say "$@" && exit 1; }
has() { command -v "$1" >/dev/null; }

# step NAME COMMAND...: runs the command and notes its time for the table printed on exit.
step_times=""
step() {
  local name=$1 started=$SECONDS status=0
  shift
  say "" "== $name"
  "$@" || status=$?
  step_times+=$(printf '\n%5d s  %s' $((SECONDS - started)) "$name")
  ((status == 0)) || step_times+=" FAILED"
  trap on_exit EXIT
  ((status == 0)) || exit "$status"
}

on_exit() {
  local job
  for job in $(jobs -pr); do kill -- "-$job" 2>/dev/null || true; done
  say "$step_times" "$(printf '%5d s  in all' $SECONDS)"
}

# start JOB COMMAND...: runs the command in the background, until it ends or this script does.
start() {
  local job=$1
  shift
  mkdir -p target/jobs
  trap on_exit EXIT
  # In a process group of its own, so that on_exit reaches its children.
  set -m
  "$@" </dev/null &>"target/jobs/$job.log" &
  set +m
  printf -v "pid_of_$job" %d $!
}

# finish JOB: waits for the job, and gives its output and status.
finish() {
  local pid=pid_of_$1 status=0
  wait "${!pid}" || status=$?
  cat "target/jobs/$1.log"
  return $status
}

conda_program() {
  local program
  for program in micromamba mamba conda "${MAMBA_EXE:-}" "${CONDA_EXE:-}"; do
    has "$program" && echo "$program" && return
  done
  return 1
}

# conda_env DIRECTORY FILE: makes the directory match the file. Returns 1 if that needs conda and there is none.
conda_env() {
  local prefix=$PWD/$1 file=$2 conda verb=create packages
  cmp -s "$file" "$prefix/.installed.yml" && return
  conda=$(conda_program) || return 1
  [[ -d $prefix/conda-meta ]] && verb=install
  # The three programs agree on a list of packages, but not on how to update from a file.
  packages=$(sed -n '/^dependencies:/,$s/^ *- //p' "$file")
  say "Installing the tools in $file into $1 with $conda"
  "$conda" $verb --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge $packages >&2 ||
    die "dev: $conda could not install $file. If $1 is damaged, delete it and try again."
  cp "$file" "$prefix/.installed.yml"
}

use_conda_tools() {
  conda_env .tools/env environment.yml || return 1
  # Cargo prefers the subcommands in its own home, which belong to rustup, unless the PATH gives them a place.
  export PATH=$PWD/.tools/env/bin:$PATH:${CARGO_HOME:-$HOME/.cargo}/bin
}

how_to_get_conda="micromamba (https://mamba.readthedocs.io), mamba or conda"

check_system_tools() {
  local missing=()
  if ! has cargo || ! has rustc; then
    missing+=("  Rust: install it from https://rustup.rs, then run \"rustup target add wasm32-unknown-unknown\"")
  elif [[ ! -d $(rustc --print target-libdir --target wasm32-unknown-unknown) ]]; then
    missing+=("  Rust's wasm target: run \"rustup target add wasm32-unknown-unknown\"")
  fi
  if ! has node || ! has npm || (($(node -p 'parseInt(process.versions.node)') < $1)); then
    missing+=("  Node $1 or newer, with npm: install it from https://nodejs.org")
  fi
  ((${#missing[@]} == 0)) || die "dev: these tools are missing:" "${missing[@]}" \
    "Or install $how_to_get_conda, and ./dev will set everything up inside this checkout."
}

finish_setup() {
  has cc || die "dev: Rust needs a C linker (cc). Install build-essential, or on macOS run \"xcode-select --install\"."
  # Under "prepare", npm has just installed the packages itself.
  [[ ${npm_lifecycle_event:-} == prepare ]] && return
  if [[ package-lock.json -nt node_modules/.package-lock.json ]]; then
    say "Installing npm packages"
    npm ci --ignore-scripts --loglevel=error >&2
  fi
}

# need_build_tools [NODE_MAJOR]: Rust and Node, from conda if it is there and otherwise from the system.
need_build_tools() {
  use_conda_tools || check_system_tools "${1:-20}"
  finish_setup
}

# Everything in environment.yml.
need_all_tools() {
  use_conda_tools || die "dev: \"$command\" needs the tools in environment.yml. Install $how_to_get_conda, and try again."
  finish_setup
}

need_node20() {
  conda_env .tools/node20 scripts/environment-node20.yml || die "dev: install $how_to_get_conda, and try again."
}

need_chromium() {
  if [[ -n ${CHROMIUM:-} ]]; then
    has "$CHROMIUM" || die "dev: CHROMIUM is set to $CHROMIUM, which is not a program."
    return
  fi
  has chromium || has chromium-browser || has google-chrome && return
  ((EUID == 0)) && has apt-get ||
    die "dev: the tests need Chromium or Chrome. Install one (on Debian: \"sudo apt-get install chromium\")," \
      "or set CHROMIUM to the path of its program."
  say "Installing Debian's chromium"
  apt-get update -qq >&2
  DEBIAN_FRONTEND=noninteractive apt-get install -qq --yes --no-install-recommends chromium fonts-dejavu-core >/dev/null
}
