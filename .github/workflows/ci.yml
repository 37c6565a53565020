name: CI
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read
jobs:
  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: rustup toolchain install 1.95 --profile minimal --component clippy,rustfmt && rustup default 1.95
      - uses: Swatinem/rust-cache@v2
      - run: .ci/run
  # Arm under qemu and Windows under Wine, against a Linux cluster; and the step in other builds.
  emulated:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - run: scripts/check-platforms arm windows
      - run: scripts/check-determinism
  native:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04-arm, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    defaults:
      run:
        shell: bash
    steps:
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - uses: Swatinem/rust-cache@v2
      # These include the recorded hash, and both transports for browsers.
      - run: cargo test --locked -p throng-movement -p throng-netcode -p throng-client -p throng-c -p throng-web
      - run: cargo build --locked -p throng -p throng-c
      - run: scripts/smoke-test target/debug/throng
      - run: dotnet build sdk/csharp/Samples~/Console -warnaserror
      - run: cargo check --locked --manifest-path sdk/godot/extension/Cargo.toml
