name: envsieve policy check
description: Fails a pull request whose envsieve policy lets more in, and says what.
branding:
  icon: filter
  color: blue
inputs:
  directory:
    description: The folder whose policy is checked.
    default: .
  label:
    description: Giving a pull request this label accepts the commit that was reviewed, and no later one.
    default: policy-reviewed
runs:
  using: composite
  steps:
    - name: Install envsieve
      shell: bash
      env:
        GH_TOKEN: ${{ github.token }}
        ACTION_REPOSITORY: ${{ github.action_repository }}
      run: bash "$GITHUB_ACTION_PATH/scripts/action/install"
    - name: Check the policy, and compare it with the base branch's
      shell: bash
      working-directory: ${{ inputs.directory }}
      env:
        BASE: ${{ github.event.pull_request.base.sha }}
        REVIEWED: ${{ github.event.action == 'labeled' && github.event.label.name == inputs.label }}
      run: bash "$GITHUB_ACTION_PATH/scripts/action/check"
