- id: orch-check
  name: orch check
  description: Refuse a commit that takes the branch outside its scope.
  entry: orch check --staged
  language: golang
  stages: [pre-commit]
  pass_filenames: false
  always_run: true
  minimum_pre_commit_version: 3.2.0
