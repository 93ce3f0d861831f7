# .github/workflows/refresh-manifests.yml: once a month, propose Vercel's new and removed names.
# New names arrive as "unknown", so nothing is granted until someone reviews the pull request.
name: Refresh manifests
on:
  schedule:
    - cron: "17 6 1 * *"
  workflow_dispatch:
permissions:
  contents: write
  pull-requests: write
jobs:
  refresh:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - run: pipx install "$WHEEL"
        env:
          # A repository variable: the URL of a release's wheel for Linux, or a git+https URL.
          WHEEL: ${{ vars.ENVSIEVE_WHEEL }}
      - run: envsieve project refresh --all > "$RUNNER_TEMP/changes.txt"
        env:
          VERCEL_TOKEN: ${{ secrets.VERCEL_TOKEN }}
      - name: Open a pull request if anything changed
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          git diff --quiet && exit 0
          git switch --create "manifests-$GITHUB_RUN_ID"
          git -c user.name=github-actions -c user.email=github-actions@github.com commit --all --message "Refresh manifests"
          git push --set-upstream origin HEAD
          gh pr create --title "Refresh manifests" --body-file "$RUNNER_TEMP/changes.txt"
