name: Test
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read
defaults:
  run:
    shell: bash
jobs:
  # Some isolation tests need root, and skip themselves for any other user.
  test:
    strategy:
      fail-fast: false
      matrix:
        user: [runner, root]
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v6
      - uses: ./.github/actions/tools
      - run: sudo --user "$TEST_USER" --preserve-env env "PATH=$PATH" "HOME=$HOME" scripts/test
        env:
          TEST_USER: ${{ matrix.user }}
  portable:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04-arm, macos-15, macos-15-intel, windows-2025]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v6
      - uses: ./.github/actions/tools
      - run: scripts/test-portable
