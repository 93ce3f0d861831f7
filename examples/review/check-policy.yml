# .github/workflows/check-policy.yml: fails a pull request that lets more in, and says what.
# To accept a widening, give the pull request the label policy-reviewed. That accepts the commit that
# you reviewed and no later one: after a push, take the label off and put it on again.
name: Policy
on:
  pull_request:
    types: [opened, synchronize, reopened, labeled, unlabeled]
permissions:
  contents: read
env:
  # The URL of a release's wheel for Linux, or a git+https URL. It stands here because a pull request
  # from a fork gets no repository variables.
  ENVSIEVE_WHEEL: ""
jobs:
  policy:
    runs-on: ubuntu-latest
    steps:
      - run: pipx install "${ENVSIEVE_WHEEL:?set it at the top of this workflow}"
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - run: envsieve policy check
      - name: Compare with the base branch
        shell: bash
        env:
          BASE: ${{ github.event.pull_request.base.sha }}
          REVIEWED: ${{ github.event.action == 'labeled' && github.event.label.name == 'policy-reviewed' }}
        # A whole work tree, so that the old policy extends the old files. With none, it is the built-in one.
        run: |
          git worktree add --quiet --detach "$RUNNER_TEMP/base" "$BASE"
          (cd "$RUNNER_TEMP/base" && envsieve policy show) > "$RUNNER_TEMP/old.toml"
          status=0
          envsieve policy show | envsieve policy diff --markdown "$RUNNER_TEMP/old.toml" - | tee -a "$GITHUB_STEP_SUMMARY" || status=$?
          if [ "$status" = 1 ] && [ "${REVIEWED:-}" = true ]; then status=0; fi
          exit "$status"
