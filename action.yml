name: orch check
description: Fail a pull request that writes outside its branch's scope.
branding:
  icon: shield
  color: blue

inputs:
  base:
    description: The branch that the work would be merged into, and whose rules apply.
    default: ${{ github.base_ref || github.event.repository.default_branch }}
  branch:
    description: The name under which the scope is looked up in guard.branches.
    default: ${{ github.head_ref || github.ref_name }}
  commit:
    description: The commit to check.
    default: ${{ github.event.pull_request.head.sha || github.sha }}
  allow:
    description: Patterns that may be written, one to a line, in place of guard.branches.
    default: ""
  forbid:
    description: Patterns that may not be written, one to a line, in place of guard.branches.
    default: ""
  strict:
    description: Whether a branch that has no scope fails.
    default: "false"

runs:
  using: composite
  steps:
    - uses: actions/setup-go@v5
      with:
        go-version: stable
        cache: false

    - name: Build orch
      shell: bash
      working-directory: ${{ github.action_path }}
      run: GOTOOLCHAIN=auto go build -buildvcs=false -o "$RUNNER_TEMP/orch" ./cmd/orch

    # Inputs arrive as variables, because anyone can choose a branch's name.
    - name: Check the scope
      shell: bash
      env:
        ORCH: ${{ runner.temp }}/orch
        BASE: ${{ inputs.base }}
        BRANCH: ${{ inputs.branch }}
        COMMIT: ${{ inputs.commit }}
        ALLOW: ${{ inputs.allow }}
        FORBID: ${{ inputs.forbid }}
        STRICT: ${{ inputs.strict }}
      run: |
        flags=(--format=github "--base=refs/remotes/origin/$BASE" "--as=$BRANCH" "--strict=$STRICT")
        while read -r pattern; do [ -z "$pattern" ] || flags+=("--allow=$pattern"); done <<<"$ALLOW"
        while read -r pattern; do [ -z "$pattern" ] || flags+=("--forbid=$pattern"); done <<<"$FORBID"
        "$ORCH" check "${flags[@]}" -- "$COMMIT"
