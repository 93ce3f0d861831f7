# Both always run, because pre-commit's file filter does not see a deleted file.
- id: envsieve
  name: envsieve policy
  description: Stops a commit whose policy fails its checks or lets more in. Builds envsieve once, with Rust.
  language: python
  entry: envsieve-pre-commit
  always_run: true
  pass_filenames: false
  stages: [pre-commit]
  minimum_pre_commit_version: 3.2.0
- id: envsieve-system
  name: envsieve policy
  description: The same check, with the envsieve that is on PATH.
  language: script
  entry: examples/review/pre-commit
  always_run: true
  pass_filenames: false
  stages: [pre-commit]
  minimum_pre_commit_version: 3.2.0
