# One codemod over many packages, with no agent. Each package gets its own worktree,
# check and commit, so one that breaks is left out and the rest land.
goal: Replace interface{} with any
validate: go build ./...
budgets:
  max_builders: 8
  max_subagents: 8
merge:
  history: linear

workers:
  - id: any
    foreach: pkg/*/
    goal: Use any in {item}
    run: gofmt -w -r 'interface{} -> any' "$ORCH_ITEM"
    allowed_artifacts: ["{item}/**/*.go"]
    verification: go build "./$ORCH_ITEM/..."
    allow_empty: true                   # a package may have nothing to replace
