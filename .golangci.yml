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
    # The layers of docs/architecture.md. Each rule keeps one layer out of all that lie above it.
    depguard:
      rules:
        repository:
          list-mode: lax
          files:
            - "!$test"
            - &basics "${base-path}/{archetypes,content,internal/atomicfile,internal/git,internal/journal,internal/proc,internal/scope,internal/secret,internal/text,internal/version}/**"
          deny:
            - pkg: github.com/orch/orch/internal/forge
            - pkg: github.com/orch/orch/internal/plan
            - pkg: github.com/orch/orch/merge
            - pkg: github.com/orch/orch/worktree
        job:
          list-mode: lax
          files:
            - "!$test"
            - *basics
            - &repository "${base-path}/{internal/forge,internal/plan,merge,worktree}/**"
          deny:
            - pkg: github.com/orch/orch/internal/job
        deciding:
          list-mode: lax
          files:
            - "!$test"
            - *basics
            - *repository
            - &job "${base-path}/internal/job/**"
          deny:
            - pkg: github.com/orch/orch/internal/agent
            - pkg: github.com/orch/orch/internal/schedule
        running:
          list-mode: lax
          files:
            - "!$test"
            - *basics
            - *repository
            - *job
            - &deciding "${base-path}/{internal/agent,internal/schedule,internal/run/engine}/**"
          deny:
            - pkg: github.com/orch/orch/internal/attempt
            - pkg: github.com/orch/orch/internal/runs
        reporting:
          list-mode: lax
          files:
            - "!$test"
            - *basics
            - *repository
            - *job
            - *deciding
            - &running "${base-path}/{internal/attempt,internal/runs}/**"
          deny:
            - pkg: github.com/orch/orch/internal/guard
            - pkg: github.com/orch/orch/internal/remote
            - pkg: github.com/orch/orch/internal/report
        driving:
          list-mode: lax
          files:
            - "!$test"
            - *basics
            - *repository
            - *job
            - *deciding
            - *running
            - &reporting "${base-path}/{internal/guard,internal/remote,internal/report}/**"
          deny:
            - pkg: github.com/orch/orch/internal/control
            - pkg: github.com/orch/orch/internal/review
            - pkg: github.com/orch/orch/phases
        ends:
          list-mode: lax
          files:
            - "!$test"
            - *basics
            - *repository
            - *job
            - *deciding
            - *running
            - *reporting
            - &driving "${base-path}/{internal/control,internal/review,phases}/**"
          deny:
            - pkg: github.com/orch/orch/internal/demo
            - pkg: github.com/orch/orch/internal/doctor
            - pkg: github.com/orch/orch/internal/mcp
            - pkg: github.com/orch/orch/internal/planner
            - pkg: github.com/orch/orch/internal/queue
            - pkg: github.com/orch/orch/internal/temporal
            - pkg: github.com/orch/orch/internal/tui
        commands:
          list-mode: lax
          files:
            - "!$test"
            - *basics
            - *repository
            - *job
            - *deciding
            - *running
            - *reporting
            - *driving
            - "${base-path}/{internal/demo,internal/doctor,internal/mcp,internal/planner,internal/queue,internal/temporal,internal/tui}/**"
          deny:
            - pkg: github.com/orch/orch/internal/cli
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
