name: orch check
description: Fail a pull request that writes outside its branch's scope.
branding:
  icon: shield
  color: blue

inputs:
  base:
    description: The branch that the work would be merged into, and whose rules apply.
    default: ${{ github.base_ref || github.event.merge_group.base_ref || github.event.repository.default_branch }}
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
    # Any Go from 1.21 on fetches the one that orch needs. setup-go is the last
    # resort, because it changes PATH and GOTOOLCHAIN for the rest of the job.
    - name: Find Go
      id: go
      shell: bash
      run: |
        unset GOROOT
        for go in "$(command -v go || true)" "$RUNNER_TOOL_CACHE"/go/*/*/bin/go; do
          if [ "$(GOTOOLCHAIN=local "$go" env GOTOOLCHAIN 2>/dev/null)" = local ]; then
            echo "path=$go" >>"$GITHUB_OUTPUT"
            break
          fi
        done

    - if: steps.go.outputs.path == ''
      uses: actions/setup-go@v7
      with:
        go-version: stable
        cache: false

    - name: Build orch
      shell: bash
      working-directory: ${{ github.action_path }}
      env:
        GO: ${{ steps.go.outputs.path || 'go' }}
      run: |
        unset GOROOT GOFLAGS GOOS GOARCH
        GOTOOLCHAIN=auto GOWORK=off "$GO" build -buildvcs=false -o "$RUNNER_TEMP/orch" ./cmd/orch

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
        base=refs/remotes/origin/${BASE#refs/heads/}
        flags=(--format=github "--base=$base" "--as=$BRANCH")
        add_patterns() {
          while read -r pattern; do
            if [[ $pattern == \"*\" ]]; then
              pattern=${pattern:1:${#pattern}-2}
            elif [[ $pattern == *[[:space:]]* || $pattern == *,* && $pattern != *\{*,*\}* ]]; then
              echo "::error::$1 takes one pattern to a line, and one with a space or a comma in double quotes: $pattern"
              exit 2
            fi
            [ -z "$pattern" ] || flags+=("--$1=$pattern")
          done <<<"$2"
        }
        add_patterns allow "$ALLOW"
        add_patterns forbid "$FORBID"

        if git merge-base --is-ancestor --end-of-options "$COMMIT" "$base" 2>/dev/null; then
          echo "::notice::The base has this commit already, so there is nothing to check."
          exit
        fi
        # A merge queue's branch has no scope of its own. Each pull request in it was held to its scope as it entered.
        if [[ $GITHUB_EVENT_NAME == merge_group && $BRANCH == gh-readonly-queue/* ]]; then
          STRICT=false
        fi
        "$ORCH" check "${flags[@]}" "--strict=$STRICT" -- "$COMMIT"
