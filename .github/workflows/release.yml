name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  test:
    uses: ./.github/workflows/test.yml

  # It runs the code of many dependencies, so it has no right to publish.
  pack:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - run: node scripts/release/name-repository.mjs
      - run: ./dev release --dry-run
        env:
          CHROMIUM: google-chrome
      - uses: actions/upload-artifact@v4
        with:
          name: packed
          path: target/packed
          if-no-files-found: error

  # A job for each registry, so that one which fails can be run again alone. A registry trusts a workflow only for a
  # package that it already has, so the first release needs the two secrets.
  npm:
    needs: [test, pack]
    runs-on: ubuntu-latest
    timeout-minutes: 10
    environment: release
    permissions:
      id-token: write
    steps:
      - uses: actions/setup-node@v4
        with:
          node-version: 24
      - uses: actions/download-artifact@v4
        with:
          name: packed
      - run: |
          registry=$(npm config get registry)
          [ -z "$TOKEN" ] || npm config set "${registry#https:}:_authToken" "$TOKEN"
          npm publish ./bucket-lease-*.tgz --provenance --access public
        env:
          TOKEN: ${{ secrets.NPM_TOKEN }}

  crate:
    needs: [test, pack]
    runs-on: ubuntu-latest
    timeout-minutes: 15
    environment: release
    permissions:
      contents: read
      id-token: write
      attestations: write
    env:
      HAS_TOKEN: ${{ secrets.CARGO_REGISTRY_TOKEN != '' }}
    defaults:
      run:
        shell: bash -leo pipefail {0}
    steps:
      - uses: actions/checkout@v4
      # For the Cargo that packed the crate.
      - uses: mamba-org/setup-micromamba@v2
        with:
          environment-file: environment.yml
          environment-name: tools
      - uses: actions/download-artifact@v4
        with:
          name: packed
          path: target/packed
      # Cargo publishes only what it packs itself, so this proves that to be the file that was tested.
      - run: |
          node scripts/release/name-repository.mjs
          cargo package --locked --allow-dirty --no-verify --package bucket-lease
          cmp target/package/*.crate target/packed/*.crate
      - uses: actions/attest-build-provenance@v3
        with:
          subject-path: target/packed/*.crate
      - id: trusted
        if: env.HAS_TOKEN == 'false'
        uses: rust-lang/crates-io-auth-action@v1
      - run: cargo publish --locked --allow-dirty --no-verify --package bucket-lease
        env:
          CARGO_REGISTRY_TOKEN: ${{ secrets.CARGO_REGISTRY_TOKEN || steps.trusted.outputs.token }}
