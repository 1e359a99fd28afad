- id: kk-check
  name: kk check
  description: Hold the staged change to the policy and the enforced rules of the last commit.
  entry: kk check --staged
  language: python
  stages: [pre-commit]
  # It asks git for the change, since pre-commit's list of files leaves out deletions.
  always_run: true
  pass_filenames: false
  minimum_pre_commit_version: "3.2.0"
