# .github/workflows/check-policy.yml: fails a pull request that lets more in, and says what.
name: Policy
on: pull_request
permissions:
  contents: read
jobs:
  policy:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - run: pipx install envsieve
      - run: envsieve policy check
      - name: Compare with the base branch
        shell: bash
        env:
          BASE: ${{ github.event.pull_request.base.sha }}
        # A whole work tree, so that the old policy extends the old files.
        run: |
          git worktree add --quiet --detach "$RUNNER_TEMP/base" "$BASE"
          [ -e "$RUNNER_TEMP/base/envsieve.toml" ] || echo "version = 1" > "$RUNNER_TEMP/base/envsieve.toml"
          envsieve policy diff --markdown "$RUNNER_TEMP/base/envsieve.toml" envsieve.toml | tee -a "$GITHUB_STEP_SUMMARY"
