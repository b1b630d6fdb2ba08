# A plan for several workers; one task needs none: `orch run "fix the login redirect"`.
# Check the plan with `orch plan check`, and run it with `orch phase run`.
# `orch plan show` prints every key with its default.
# The repository's `validate` and `forbidden_artifacts` are in .orch/config.yaml.

# What the whole change is for, and what has been decided. Every worker is told.
# goal: Add a --verbose flag
# design: Pass a logger down; no globals.

# Who works on a goal: codex, claude, gemini, or auto for the first that is signed in.
agent: {{or .Agent "auto"}}

budgets:
  max_builders: 3 # at once
  timeout: 30m

workers:
  # An explorer only reads, so the plan is safe to run as it stands.
  - id: look
    archetype: explorer
    run: git log --oneline -5

  # A builder gets a branch and a worktree. If it writes outside
  # allowed_artifacts, or fails its verification, none of its work lands.
  # - id: flag
  #   goal: Add a --verbose flag that logs each request.
  #   allowed_artifacts: [src/]
  #   verification: {{or .Test "make test"}}

  # A shell command can take the place of an agent.
  # - id: changelog
  #   run: echo "Added --verbose." >> CHANGELOG.md
  #   allowed_artifacts: [CHANGELOG.md]
  #   depends_on: [flag]
