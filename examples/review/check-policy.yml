# .github/workflows/check-policy.yml: fails a pull request that lets more in, and says what.
# To accept a widening, give the pull request the label policy-reviewed.
name: Policy
on:
  pull_request:
    types: [opened, synchronize, reopened, labeled, unlabeled]
permissions:
  contents: read
jobs:
  policy:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - run: pipx install "$WHEEL"
        env:
          # A repository variable: the URL of a release's wheel for Linux, or a git+https URL.
          WHEEL: ${{ vars.ENVSIEVE_WHEEL }}
      - run: envsieve policy check
      - name: Compare with the base branch
        shell: bash
        continue-on-error: ${{ contains(github.event.pull_request.labels.*.name, 'policy-reviewed') }}
        env:
          BASE: ${{ github.event.pull_request.base.sha }}
        # A whole work tree, so that the old policy extends the old files.
        run: |
          git worktree add --quiet --detach "$RUNNER_TEMP/base" "$BASE"
          [ -e "$RUNNER_TEMP/base/envsieve.toml" ] || exit 0
          envsieve policy diff --markdown "$RUNNER_TEMP/base/envsieve.toml" envsieve.toml | tee -a "$GITHUB_STEP_SUMMARY"
