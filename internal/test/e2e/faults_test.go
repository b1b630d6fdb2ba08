package e2e_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/orch/orch/internal/test/orchtest"
)

// fault is a set-up in which tools of this kind have lost work or skipped a
// gate. The one worker may write anywhere but in ci/ and .github/.
type fault struct {
	name   string
	before string
	plan   string // besides the worker
	run    string // or, if it starts with "branch: ", that
	exit   int
	says   []string
	// after must succeed. It finds the worker's branch in $branch.
	after string
}

const nothingLanded = `test "$(git rev-parse main)" = "$(git rev-parse before)"; `

var faults = []fault{
	{
		name:   "an ignored file is in the way",
		before: `echo out/ >.gitignore; git add .; git commit -qm Ignore; mkdir out; echo mine >out/x`,
		run:    `mkdir out; echo theirs >out/x; git add -f out/x`,
		exit:   exitWaiting, says: []string{"out/x", "orch land"},
		after: nothingLanded + `grep mine out/x; rm out/x; orch land; grep theirs out/x`,
	},
	{
		name:   "the checkout is on the adopted branch",
		before: `git switch -qc feature; echo f >f; git add .; git commit -qm Feature; echo dirty >>f`,
		plan:   "target: main", run: "branch: feature",
		after: `orch clean --force; git show main:f; test "$(git branch --show-current)" = feature; grep dirty f`,
	},
	{
		name: "the user has a worktree where a pooled one was",
		run:  `pwd >~/dir; echo a >a`,
		after: `dir=$(cat ~/dir); rm -rf "$dir"; git worktree prune; git worktree add -qb mine "$dir"; echo mine >"$dir/draft"
			orch clean --force | grep -F "Kept $dir"; grep mine "$dir/draft"; git -C "$dir" status`,
	},
	{
		name: "a worker commits on a detached HEAD",
		run:  `git checkout -q --detach; echo lost >lost; git add .; git commit -qm Lost; git rev-parse HEAD >>~/commits; git checkout -q -; echo $ORCH_RUN_ID >a`,
		after: `orch phase run --fresh; git reflog expire --expire=now --all; git gc -q --prune=now
			for commit in $(cat ~/commits); do git show $commit:lost; done; test ! -e lost`,
	},
	{
		name: "a worker makes a repository",
		run:  `pwd >~/dir; git init -q app; echo kept >app/file`,
		exit: exitRefused, says: []string{"commit", "app"},
		after: nothingLanded + `orch clean; grep kept "$(cat ~/dir)/app/file"; test -z "$(git log --all --raw | grep :000000.160000)"`,
	},
	{
		name: "a worker makes a repository with a commit",
		run:  `pwd >~/dir; git init -q app; echo kept >app/file; git -C app add .; git -C app commit -qm App`,
		exit: exitRefused, says: []string{"commit", "app"},
		after: nothingLanded + `orch clean; grep kept "$(cat ~/dir)/app/file"; test -z "$(git log --all --raw | grep :000000.160000)"`,
	},
	{
		name:   "the pool is in another repository, and a worktree loses its .git",
		before: `git init -q ~/outer; echo outer >~/outer/file; git -C ~/outer add .; git -C ~/outer commit -qm Outer; echo dirty >>~/outer/file`,
		plan:   "worktrees: {root: ~/outer/pool}", run: `pwd >~/dir; echo a >a`,
		after: `rm "$(cat ~/dir)/.git"; orch undo; orch phase run; orch clean --force
			cd ~/outer; test "$(git status --porcelain)" = ' M file'; test "$(git log --all --format=%s)" = Outer`,
	},
	{
		name:   "a hook makes the repository bare",
		before: `printf '#!/bin/sh\ncd "$(mktemp -d ~/XXXXXX)" && git init -q\n' >.git/hooks/pre-commit; chmod +x .git/hooks/pre-commit`,
		plan:   "sandbox: off",
		run:    `echo a >a`, exit: exitRefused, says: []string{"git config core.bare false"},
		after: `orch phase run 2>&1 | grep 'core.bare false'; orch doctor | grep 'core.bare false'
			git config core.bare false; test -z "$(git status --porcelain)"; orch phase run; grep a a`,
	},
	{
		name:   "setup installs a hook",
		before: `printf '#!/bin/sh\n# mine\n' >.git/hooks/pre-push`,
		plan:   "sandbox: off\n" + `worktrees: {setup: 'echo "exec $PWD/tool" >"$ORCH_REPOSITORY/hooks/pre-push"'}`,
		run:    `echo a >a`, exit: exitRefused, says: []string{"the pre-push hook changed", "restore it with `cp "},
		after: nothingLanded + `grep mine .git/orch/runs/*/pre-push.before`,
	},
	{
		name: "the hooks are in an ignored directory",
		before: `mkdir -p .husky/_; echo '*' >.husky/_/.gitignore; git config core.hooksPath .husky/_
			printf '#!/bin/sh\necho Lint says no; exit 1\n' >.husky/_/pre-commit; chmod +x .husky/_/pre-commit`,
		run: `echo a >a`, exit: exitRefused, says: []string{"Lint says no"},
		after: nothingLanded + `git show $branch:a`,
	},
	{
		name: "forbidden files have odd names",
		run:  `mkdir ci; touch ci/café 'ci/a"b' "$(printf 'ci/a\nb\033[2J')"`,
		exit: exitRefused, says: []string{"ci/café", `a\"b`, `a\nb\x1b[2J`}, after: nothingLanded,
	},
	{
		name:   "a forbidden file is moved",
		before: `mkdir .github; echo ci >.github/ci.yml; git add .; git commit -qm CI`,
		run:    `mkdir docs; git mv .github/ci.yml docs/`,
		exit:   exitRefused, says: []string{".github/ci.yml"}, after: nothingLanded,
	},
	{
		name: "a forbidden submodule that git ignores is moved",
		before: `git init -q ../dep; git -C ../dep commit -q --allow-empty -m One; git -C ../dep commit -q --allow-empty -m Two
			git -c protocol.file.allow=always submodule add -q ../dep ci/dep; git config -f .gitmodules submodule.ci/dep.ignore all; git commit -qam Dep`,
		run:  `git -C ci/dep checkout -q HEAD~; echo a >a`,
		exit: exitRefused, says: []string{"scope", "ci/dep"}, after: nothingLanded,
	},
	{
		name: "an adopted branch is cut from a remote that is ahead",
		before: `git switch -qc feature; mkdir ci; echo x >ci/x; git add .; git commit -qm 'Change CI'; git update-ref refs/remotes/origin/main HEAD
			echo f >f; git add .; git commit -qm Feature; git switch -q main`,
		run: "branch: feature", exit: exitRefused, says: []string{"Change CI", "ci/x"}, after: nothingLanded,
	},
	{
		name: "a required filter fails",
		before: `echo 'data filter=vault' >.gitattributes; echo data >data; git add .; git commit -qm Data
			git config filter.vault.clean cat; git config filter.vault.smudge false; git config filter.vault.required true`,
		run: `echo a >a`, exit: exitRefused, says: []string{"setup", "vault"},
		after: nothingLanded + `test -z "$(git log --all --diff-filter=D --oneline)"`,
	},
	{
		name: "a partial clone has lost its remote",
		before: `mkdir far; echo far >far/file; git add .; git commit -qm Far; git config uploadpack.allowFilter true
			cd ..; mv repo gone; git clone -q --filter=blob:none --sparse "file://$PWD/gone" repo; rm -rf gone`,
		run: `echo a >a`, exit: exitRefused, says: []string{"setup", "promisor remote"}, after: nothingLanded,
	},
	{
		name:  "a brief is 200 KB",
		plan:  "design: " + strings.Repeat("word ", 40_000) + "END",
		run:   `grep -o 'wor[d] ' "$ORCH_PROMPT" | wc -l >a`,
		after: `test "$(cat a)" -ge 40000`,
	},
}

func TestFaultsFromTheField(t *testing.T) {
	t.Parallel()
	for _, f := range faults {
		t.Run(f.name, func(t *testing.T) {
			t.Parallel()
			doer := f.run
			if !strings.HasPrefix(doer, "branch: ") {
				doer = fmt.Sprintf("run: %q", doer)
			}
			plan := fmt.Sprintf("%s\nworkers: [{id: w, allowed_artifacts: '**', forbidden_artifacts: [ci/, .github/], %s}]\n", f.plan, doer)
			p := newProject(t, orchtest.Files{"orch.yaml": plan})
			p.sh(f.before)
			p.Git("tag", "before", "main")
			wantContains(t, p.says(f.exit, "phase", "run"), f.says...)
			p.sh(`branch=$(git for-each-ref --format='%(refname)' 'refs/heads/orch/*/w'); ` + f.after)
		})
	}
}
