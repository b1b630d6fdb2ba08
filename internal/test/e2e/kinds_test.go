package e2e_test

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/orch/orch/internal/test/orchtest"
)

// portablePlan runs $HOME/probe in its worktrees, so that each kind of
// repository can say what they must hold.
const portablePlan = `
validate: [sh ~/probe, grep -q second app/main.txt, test -x tools/run.sh]
workers:
  - {id: scout, archetype: explorer, run: sh ~/probe}
  - id: first
    run: sh ~/probe && echo first >>app/main.txt && rm app/old.txt && printf 'new\0data' >app/new.bin
    allowed_artifacts: app/
  - id: second
    run: echo second >>app/main.txt && git commit --quiet --all --message Mine
    depends_on: first
    allowed_artifacts: app/
    verification: sh ~/probe
  - id: tools
    run: mv lib/tool.sh lib/renamed.sh && mkdir tools && echo true >tools/run.sh && chmod +x tools/run.sh
    allowed_artifacts: [lib/, tools/]
  - {id: rogue, run: echo rogue >app/main.txt, allowed_artifacts: docs/}
  - {id: docs, archetype: synthesizer, run: ls app >NOTES, allowed_artifacts: NOTES}
`

const portableResult = `A	NOTES
M	app/main.txt
A	app/new.bin
D	app/old.txt
R100	lib/tool.sh	lib/renamed.sh
A	tools/run.sh
main.txt
new.bin
start
first
second`

// kind is a kind of repository, or a way of starting orch.
type kind struct {
	name  string
	needs []string
	init  []string
	// setUp runs in the repository. The run's checkout is where it ends.
	setUp string
	probe string // must succeed in every worktree
	start string // in place of `orch phase run`
	check string // must succeed in the checkout afterwards
}

const signing = `ssh-keygen -q -t ed25519 -N '' -f ~/key
	echo "test@example.com $(cat ~/key.pub)" >~/signers
	git config gpg.format ssh; git config user.signingKey ~/key; git config gpg.ssh.allowedSignersFile ~/signers
	git config commit.gpgSign true
`

const allSigned = `test "$(git log --format=%G? before..main | sort -u)" = G`

var kinds = []kind{
	{name: "plain"},
	{
		name: "submodule",
		setUp: `git init -q ../dep; echo dep >../dep/file; git -C ../dep add .; git -C ../dep commit -qm Dep
			git -c protocol.file.allow=always submodule add -q ../dep vendor/dep; git commit -qm Submodule; rm -rf ../dep`,
		probe: `grep -q dep vendor/dep/file`,
		check: `grep -q dep vendor/dep/file; git submodule foreach --quiet git diff --quiet HEAD`,
	},
	{
		name: "LFS", needs: []string{"git-lfs"},
		setUp: `git lfs install --local; git lfs track '*.bin'; echo large >model.bin; git add .; git commit -qm LFS`,
		probe: `test "$(cat model.bin)" = large`,
		check: `git show main:app/new.bin | grep -q '^oid sha256:'; printf 'new\0data' | cmp - app/new.bin; git lfs fsck`,
	},
	{
		name:  "shallow clone",
		setUp: `git commit -q --allow-empty -m More; git clone -q --depth 1 "file://$PWD" ../clone; cd ../clone`,
		check: `test "$(git rev-parse --is-shallow-repository)" = true`,
	},
	{
		name:  "partial clone",
		setUp: `git config uploadpack.allowFilter true; git clone -q --filter=blob:none --sparse "file://$PWD" ../clone; cd ../clone`,
		probe: `test -f lib/keep`,
	},
	{name: "sparse checkout", setUp: `git sparse-checkout set app`, probe: `test -f lib/keep`, check: `test ! -e lib; test ! -e tools; test -f app/new.bin`},
	{name: "sparse index", setUp: `git sparse-checkout set --sparse-index app`, check: `test ! -e lib; git ls-files --sparse | grep -qx lib/`},
	{
		name: "bare with worktrees",
		setUp: `git clone -q --bare . ../hub/.bare; cd ../hub; echo 'gitdir: ./.bare' >.git
			git worktree add -q main main; cd main`,
	},
	{
		name:  "started in the bare repository",
		setUp: `git clone -q --bare . ../bare.git; git -C ../bare.git worktree add -q ../work main; cd ../work`,
		start: `cd ../bare.git; orch phase run -f ../work/orch.yaml`,
	},
	{name: "separate git directory", setUp: `git init -q --separate-git-dir ../elsewhere`},
	{name: "SHA-256", init: []string{"--object-format=sha256"}, check: `test "$(git rev-parse --show-object-format)" = sha256`},
	{name: "reftable", setUp: `git clone -q --ref-format=reftable . ../clone; cd ../clone`, check: `test -d .git/reftable`},
	{name: "worktreeConfig", setUp: `git config extensions.worktreeConfig true; git config --worktree diff.renames false`},
	{
		name:  "autocrlf",
		setUp: `git config core.autocrlf true; rm -r app lib; git checkout -q .`,
		probe: `grep -q "$(printf 'keep\r')" lib/keep`,
		check: `grep -q "$(printf 'second\r')" app/main.txt`,
	},
	{name: "signing", needs: []string{"ssh-keygen"}, setUp: signing, check: allSigned},
	{
		name: "commit hooks and signing", needs: []string{"ssh-keygen"},
		setUp: signing + `printf '#!/bin/sh\ngit diff --cached --name-only >>~/hooked\n' >.git/hooks/pre-commit
			printf '#!/bin/sh\necho Hooked: yes >>"$1"\n' >.git/hooks/commit-msg; chmod +x .git/hooks/*`,
		check: allSigned + `; grep -q tools/run.sh ~/hooked; test "$(git rev-list --count --no-merges --grep=Hooked before..main)" = 4`,
	},
	{
		name: "unusual settings",
		setUp: `for pair in status.showUntrackedFiles=no color.ui=always diff.noprefix=true diff.external=false log.showSignature=true \
			merge.ff=only core.splitIndex=true core.untrackedCache=true index.version=4 core.logAllRefUpdates=false core.abbrev=4 \
			safe.bareRepository=explicit core.quotePath=false grep.patternType=perl; do git config --global "${pair%=*}" "${pair#*=}"; done`,
	},
	{name: "path with spaces", setUp: `mv "$PWD" "../my [it's] \"répo\" \$x"; cd -P .`, start: `XDG_STATE_HOME="$HOME/my state" orch phase run`},
	{name: "path with a symlink", setUp: `ln -s . ../link; cd ../link/repo`, start: `XDG_STATE_HOME=$PWD/../home/state orch phase run`},
	{name: "from a subdirectory", start: `cd lib; orch phase run`},
	{name: "from a symlink to a subdirectory", start: `ln -s "$PWD/lib" ~/lib; cd ~/lib; orch phase run`},
	{name: "from a linked worktree", setUp: `git switch -qc other; git worktree add -q ../linked main; cd ../linked`, check: `test ! -e ../repo/NOTES`},
	{name: "from another branch", start: `git worktree add -qb other ../linked; cd ../linked; orch phase run --target main`, check: `test ! -e ../linked/NOTES`},
	{
		name: "inside a git hook",
		start: `printf '#!/bin/sh\norch phase run; echo $? >>~/exits\n' >.git/hooks/post-commit; chmod +x .git/hooks/post-commit
			git commit -q --allow-empty -m Go; exit "$(tail -n 1 ~/exits)"`,
		check: `test "$(ls .git/orch/runs | wc -l)" -eq 1`,
	},
	{
		name:  "inside a hook of a linked worktree",
		setUp: `git switch -qc other; git worktree add -q ../linked main; cd ../linked`,
		start: `GIT_DIR=$(git rev-parse --git-dir) GIT_INDEX_FILE=$(git rev-parse --git-path index) GIT_PREFIX= orch phase run`,
	},
}

func TestEveryKindOfRepositoryGivesTheSameResult(t *testing.T) {
	t.Parallel()
	for _, k := range kinds {
		t.Run(k.name, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, orchtest.Files{
				"orch.yaml": portablePlan, "app/main.txt": "start\n", "app/old.txt": "old\n", "lib/tool.sh": "tool\n", "lib/keep": "keep\n",
			}, k.init...)
			for _, program := range k.needs {
				p.provide(program, orchtest.Need(t, program))
			}
			if k.name == "reftable" && p.Run("git", "init", "--ref-format=reftable", p.beside("probe")).Code != 0 {
				p.provide("git", orchtest.Need(t, "git-newest"))
			}
			p.must(os.WriteFile(filepath.Join(p.Home, "probe"), []byte(k.probe), 0o644))
			lines := strings.Split(p.sh(k.setUp+"\ngit tag --no-sign before; pwd"), "\n")
			p = p.in(lines[len(lines)-1])
			p.Env = append(p.Env, "PWD="+p.Dir)

			p.shExits(exitDegraded, cmp.Or(k.start, "orch phase run"))
			const result = `git diff-tree -r -M --name-status before main; git cat-file blob main:NOTES; git cat-file blob main:app/main.txt`
			wantEqual(t, "result", p.sh(result), portableResult)
			wantEqual(t, "status of the checkout", p.sh("git status --porcelain --untracked-files=all"), "")
			p.sh(k.check)

			p.sh("orch undo; git diff-tree --quiet before main; orch clean --force; git fsck --no-dangling")
			wantEqual(t, "what is left", p.sh("git status --porcelain -uall; git for-each-ref refs/orch refs/heads/orch"), "")
		})
	}
}
