# Gate and merge branches that exist already, whoever made them. They merge in this
# order and are never changed. One that strays, conflicts or breaks the build stays out.
# With the same scope for all, `orch merge BRANCH...` does this without a file.
goal: Merge this week's branches
target: main
forbidden_artifacts: [.github/]
validate: go build ./...
barrier_rules:
  min_success_ratio: 0                  # land whatever passes

workers:
  - id: search
    branch: claude/search
    allowed_artifacts: [pkg/search/]

  - id: billing
    branch: codex/billing
    allowed_artifacts: [pkg/billing/]
    review: human                       # waits for `orch review billing --approve`

  - id: typos
    branch: fix-typos
    allowed_artifacts: ["**/*.md"]
