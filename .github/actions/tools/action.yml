name: Tools
description: Installs the oldest Rust and Node that envsieve supports, and Python.
runs:
  using: composite
  steps:
    - uses: actions/setup-node@v6
      with:
        node-version: 20
        package-manager-cache: false
    - uses: actions/setup-python@v6
      with:
        python-version: "3.11"
    - run: rustup toolchain install 1.95.0 --profile default --no-self-update && rustup default 1.95.0
      shell: bash
    # Ubuntu forbids user namespaces by default, and isolation makes its own.
    - if: runner.os == 'Linux'
      run: |
        sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
        sudo apt-get update && sudo apt-get install --yes bubblewrap strace
      shell: bash
