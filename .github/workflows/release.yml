# A tag such as v0.1.0 builds the command, the npm tarball and the wheel on each platform, tries
# them there, and drafts a release that holds them.
name: Release
on:
  push:
    tags: ["v*"]
permissions:
  contents: read
defaults:
  run:
    shell: bash
jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-22.04, platform: linux-x64 }
          - { os: ubuntu-22.04-arm, platform: linux-arm64 }
          - { os: macos-14, platform: macos-arm64 }
          - { os: windows-2022, platform: windows-x64 }
    runs-on: ${{ matrix.os }}
    env:
      PLATFORM: ${{ matrix.platform }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: rustup toolchain install 1.95.0 --profile minimal && rustup default 1.95.0
      - name: Build
        run: |
          mkdir dist
          npm ci --ignore-scripts
          mv "$(npm pack --silent)" "dist/envsieve-npm-$GITHUB_REF_NAME-$PLATFORM.tgz"
          tar -czf "dist/envsieve-$GITHUB_REF_NAME-$PLATFORM.tar.gz" --exclude '*.node' LICENSE -C bindings/node/native .
          python -m pip wheel . --wheel-dir dist --config-settings build-args="--compatibility pypi"
      - name: Build the sdist
        if: matrix.platform == 'linux-x64'
        run: pipx run build --sdist
      - name: Try the packages
        run: |
          mkdir "$RUNNER_TEMP/try" && cd "$RUNNER_TEMP/try"
          python -m pip install "$GITHUB_WORKSPACE"/dist/*.whl
          npm install "$GITHUB_WORKSPACE"/dist/*.tgz
          python -c "import envsieve; assert not envsieve.Policy.default().filter({'A_TOKEN': 'x'})"
          node -e "assert.deepEqual(require('envsieve').Policy.default().filter({ A_TOKEN: 'x' }), {})"
          A_TOKEN=tundra-7741-xq envsieve run -- node -p "'tundra-7741-xq'" | grep -F '[redacted:A_TOKEN]'
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.platform }}
          path: dist/
  release:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          path: dist
          merge-multiple: true
      - run: (cd dist && sha256sum -- *) > SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" dist/* SHA256SUMS --draft --repo "$GITHUB_REPOSITORY" --notes "See CHANGELOG.md."
        env:
          GH_TOKEN: ${{ github.token }}
