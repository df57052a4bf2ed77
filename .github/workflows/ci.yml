name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  linux:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - name: Install Rust
        run: |
          rustup toolchain install 1.95 --profile minimal --component clippy,rustfmt
          rustup default 1.95
      - name: Install Racket and valgrind
        run: |
          sudo apt-get update
          sudo apt-get install --yes --no-install-recommends pkg-config racket valgrind
          echo ANYMETAL_REQUIRE_TOOLS=1 >> "$GITHUB_ENV"
      - run: make test test-long
      - run: make lint
      - run: make test-install
      - run: make conformance-sample

  # The runner's GPU is a paravirtual one of the Apple5 family, which lacks SIMD-group reductions,
  # matrices and bfloat. So this runs the tests of the back end itself, and not those of the language.
  # Before macOS 15, that GPU has no pointers in arguments either.
  macos:
    runs-on: macos-15
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - name: Install Rust
        run: |
          rustup toolchain install 1.95 --profile minimal --component clippy,rustfmt
          rustup default 1.95
      - run: make lint
      - run: .venv/bin/anymetal devices
      - run: cargo test --package anymetal-compiler --package anymetal-hal --package anymetal --lib --test api
      - name: Test the metal back end
        run: |
          .venv/bin/pytest --devices metal -k "not bfloat" \
            tests/api/test_{argument_buffers,arguments,commands,const_casts,includes,launch,library,submit,warnings}.py
      - run: make test-install
