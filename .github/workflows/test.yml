name: Test
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read
jobs:
  test:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - run: rustup toolchain install 1.95.0 --profile default && rustup default 1.95.0
      # Ubuntu forbids them by default, and the isolation tests make their own.
      - run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: scripts/test
