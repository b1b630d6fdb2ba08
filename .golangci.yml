version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - gocognit
    - gocritic
    - intrange
    - misspell
    - modernize
    - nilerr
    - noctx
    - nolintlint
    - revive
    - thelper
    - unconvert
    - unparam
    - usetesting
  settings:
    # The layers of docs/architecture.md. Each rule keeps all lower layers out of one.
    depguard:
      rules:
        repository:
          list-mode: lax
          files:
            - "!$test"
            - &basics "${base-path}/{archetypes/**,content/**,internal/atomicfile/**,internal/git/**,internal/proc/**,internal/scope/**,internal/secret/**,internal/text/**,internal/version/**}"
          deny:
            - pkg: github.com/orch/orch/internal/forge
            - pkg: github.com/orch/orch/internal/plan$
            - pkg: github.com/orch/orch/merge
            - pkg: github.com/orch/orch/worktree
        jobs:
          list-mode: lax
          files:
            - "!$test"
            - *basics
            - &repository "${base-path}/{internal/forge/**,internal/plan/*.go,merge/**,worktree/**}"
          deny:
            - pkg: github.com/orch/orch/internal/agent
            - pkg: github.com/orch/orch/internal/job$
            - pkg: github.com/orch/orch/internal/job/gate
            - pkg: github.com/orch/orch/internal/job/local
            - pkg: github.com/orch/orch/internal/job/scripts
        core:
          list-mode: lax
          files:
            - "!$test"
            - *basics
            - *repository
            - &jobs "${base-path}/{internal/agent/**,internal/job/*.go,internal/job/gate/**,internal/job/local/**,internal/job/scripts/**}"
          deny:
            - pkg: github.com/orch/orch/internal/run/engine
            - pkg: github.com/orch/orch/internal/run/journal
            - pkg: github.com/orch/orch/internal/run/schedule
        runs:
          list-mode: lax
          files:
            - "!$test"
            - *basics
            - *repository
            - *jobs
            - &core "${base-path}/{internal/run/engine/**,internal/run/journal/**,internal/run/schedule/**}"
          deny:
            - pkg: github.com/orch/orch/internal/guard
            - pkg: github.com/orch/orch/internal/job/remote
            - pkg: github.com/orch/orch/internal/run/control
            - pkg: github.com/orch/orch/internal/run/effects
            - pkg: github.com/orch/orch/internal/run/queue
            - pkg: github.com/orch/orch/internal/run/report
            - pkg: github.com/orch/orch/internal/run/store
            - pkg: github.com/orch/orch/phases
        clients:
          list-mode: lax
          files:
            - "!$test"
            - *basics
            - *repository
            - *jobs
            - *core
            - &runs "${base-path}/{internal/guard/**,internal/job/remote/**,internal/run/control/**,internal/run/effects/**,internal/run/queue/**,internal/run/report/**,internal/run/store/**,phases/**}"
          deny:
            - pkg: github.com/orch/orch/internal/plan/branches
            - pkg: github.com/orch/orch/internal/plan/planner
        ui:
          list-mode: lax
          files:
            - "!$test"
            - *basics
            - *repository
            - *jobs
            - *core
            - *runs
            - &clients "${base-path}/{internal/plan/branches/**,internal/plan/planner/**}"
          deny:
            - pkg: github.com/orch/orch/internal/ui
        pure:
          list-mode: lax
          files: ["!$test", "${base-path}/internal/run/{engine,schedule}/**"]
          deny:
            - pkg: context
            - pkg: os
            - pkg: math/rand
            - pkg: github.com/orch/orch/internal/git$
            - pkg: github.com/orch/orch/internal/proc
            - pkg: github.com/orch/orch/merge
            - pkg: github.com/orch/orch/worktree
    gocognit:
      min-complexity: 25
    nolintlint:
      require-explanation: true
      require-specific: true
    thelper:
      benchmark: {name: false}
      tb: {name: false}
  exclusions:
    presets: [std-error-handling]

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/orch/orch]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
