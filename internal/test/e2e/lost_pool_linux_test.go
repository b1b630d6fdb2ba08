package e2e_test

import (
	"testing"

	"github.com/orch/orch/internal/test/orchtest"
)

func TestTheFinishedAttemptLandsWhateverBecameOfThePool(t *testing.T) {
	t.Parallel()
	const plan = `worktrees: {root: ~/pool}
workers:
- id: w
  allowed_artifacts: '*'
  run: |
    if test -e ~/started; then echo whole >work; exit; fi
    echo half >work; git add .; git commit -qm Half
    git switch -qd; echo detached >d; git add .; git commit -qm Detached; git switch -q -
    echo staged >s; git add .; echo unstaged >u; pwd >~/dir
    ` + hold
	for name, c := range map[string]struct{ then, kept string }{
		"the pool is gone":         {"rm -rf ~/pool", "detached half staged"},
		"the worktree is gone":     {`rm -rf "$(cat ~/dir)"`, "detached half staged"},
		"git has forgotten it":     {"rm -rf ~/pool; git worktree prune", "half"},
		"the branch is looked at":  {`rm -rf ~/pool; git worktree prune; git worktree add -q ../look "$(git branch --list --format='%(refname:short)' 'orch/*/w')"`, "half"},
		"it is aborted and opened": {"orch abort; orch open w", "detached half staged unstaged"},
		"the root has changed":     {"sed -i s,~/pool,~/other, orch.yaml", "detached half staged unstaged"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, orchtest.Files{"orch.yaml": plan})
			orch := p.start(nil, "phase", "run")
			p.awaitSign("started")
			p.must(orch.Process.Kill())
			orch.exits(-1)
			p.sh(c.then + "; orch phase run; orch clean")
			wantEqual(t, "what landed", p.sh("echo $(ls) $(cat work)"), "orch.yaml work whole")
			wantEqual(t, "what is kept", p.sh(`echo $(git log -p -m --format= --glob='refs/orch/*' | grep -xE '\+(detached|half|staged|unstaged)' | cut -c2- | sort -u)`), c.kept)
			p.wantSound()
		})
	}
}
