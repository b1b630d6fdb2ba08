# `make packages` builds all of this into dist/, and tries it.
version: 2
project_name: orch

before:
  hooks:
    - rm -rf .share
    - env CGO_ENABLED=0 go run -trimpath ./internal/tools/manual .share
    - sh -c 'gzip -9n .share/man1/*.1'

builds:
  - &build
    id: orch
    binary: orch
    main: ./cmd/orch
    goos: [linux, darwin]
    goarch: [amd64, arm64]
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    ldflags: ["-s -w -X {{ .ModulePath }}/internal/version.release={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"
  - <<: *build
    id: orch-temporal
    binary: orch-temporal
    main: ./cmd/orch-temporal

archives:
  - formats: [tar.gz]
    wrap_in_directory: true
    files:
      - README.md
      - docs/*
      - {src: .share/man1/*, dst: man/man1}
      - {src: .share/bash/*, dst: completions/bash}
      - {src: .share/zsh/*, dst: completions/zsh}
      - {src: .share/fish/*, dst: completions/fish}

nfpms:
  - formats: [deb]
    maintainer: The orch project
    homepage: https://github.com/orch/orch
    section: vcs
    description: |-
      Git-native worktree orchestrator
      orch runs workers in git worktrees, and lands only the work that is in
      scope and passes its checks.
    dependencies: ["git (>= 1:2.39)"]
    suggests: [bubblewrap]
    contents:
      - {src: .share/man1/*, dst: /usr/share/man/man1/}
      - {src: .share/bash/*, dst: /usr/share/bash-completion/completions/}
      - {src: .share/zsh/*, dst: /usr/share/zsh/vendor-completions/}
      - {src: .share/fish/*, dst: /usr/share/fish/vendor_completions.d/}
      - {src: README.md, dst: /usr/share/doc/orch/README.md}
      - {src: docs/*, dst: /usr/share/doc/orch/docs/}
