# release --dry-run: Build the tarball and the crate into target/packed, and test them. A pushed tag does this, and publishes.
[[ $* == --dry-run ]] || die "Usage: ./dev release --dry-run" \
  "Only the release workflow publishes, when a tag is pushed. docs/architecture.md has the steps."

# first_match FILE REGEX: the regex's group.
first_match() { [[ $(<"$1") =~ $2 ]] && echo "${BASH_REMATCH[1]}"; }

version=$(first_match package.json '"version": "([^"]+)"')
agrees() { [[ $2 == "$3" ]] || die "dev: package.json has the version $version, but $1 is \"$2\". Make it \"$3\"."; }
agrees "the version in Cargo.toml" "$(first_match Cargo.toml $'\nversion = "([^"]+)"')" "$version"
agrees "the first heading of CHANGELOG.md" "$(first_match CHANGELOG.md $'\n## ([^\n]+)')" "$version"
[[ ${GITHUB_REF_TYPE:-} != tag ]] || agrees "the tag" "$GITHUB_REF_NAME" "v$version"

need_all_tools
need_node20
need_chromium
source scripts/testing.sh

name=bucket-lease-$version
rm -rf target/packed
mkdir -p target/packed
export TEST_TARBALL=$PWD/target/packed/$name.tgz

step "build" node scripts/build.mjs
step "pack the tarball" npm pack --ignore-scripts --loglevel=error --pack-destination target/packed
step "test the tarball" node_tests tests/runtimes/{package,runtimes}.test.mjs
# Cargo unpacks it into target/package, and builds it there with its default features.
step "pack the crate" cargo package --locked --quiet --allow-dirty --package bucket-lease
cp "target/package/$name.crate" target/packed
step "test the crate" cargo test --locked --quiet --features "$NATIVE_FEATURES" \
  --manifest-path "target/package/$name/Cargo.toml" --target-dir target
say "" "Nothing was published. These would be:" target/packed/*
