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
            - &basics "${base-path}/{archetypes,content,internal/atomicfile,internal/fspath,internal/git,internal/proc,internal/scope,internal/secret,internal/text,internal/version}/**"
          deny:
            - pkg: github.com/orch/orch/internal/confine
            - pkg: github.com/orch/orch/internal/forge
            - pkg: github.com/orch/orch/internal/plan
            - pkg: github.com/orch/orch/merge
            - pkg: github.com/orch/orch/worktree
        jobs:
          list-mode: lax
          files:
            - "!$test"
            - *basics
            - &repository "${base-path}/{internal/confine,internal/forge,internal/plan,merge,worktree}/**"
          deny:
            - pkg: github.com/orch/orch/internal/job
        runs:
          list-mode: lax
          files:
            - "!$test"
            - *basics
            - *repository
            - &jobs "${base-path}/internal/job/**"
          deny:
            - pkg: github.com/orch/orch/internal/run
        drivers:
          list-mode: lax
          files:
            - "!$test"
            - *basics
            - *repository
            - *jobs
            - &runs "${base-path}/internal/run/**"
          deny:
            - pkg: github.com/orch/orch/internal/guard
            - pkg: github.com/orch/orch/phases
        planners:
          list-mode: lax
          files:
            - "!$test"
            - *basics
            - *repository
            - *jobs
            - *runs
            - &drivers "${base-path}/{internal/guard,phases}/**"
          deny:
            - pkg: github.com/orch/orch/internal/planner
        ui:
          list-mode: lax
          files:
            - "!$test"
            - *basics
            - *repository
            - *jobs
            - *runs
            - *drivers
            - &planners "${base-path}/internal/planner/**"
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
