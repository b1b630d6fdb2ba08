package e2e_test

import (
	"testing"

	"github.com/orch/orch/internal/test/orchtest"
)

func TestAnAbortedWorkersFilesCanBeReviewed(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		killed bool
		abort  []string
		hook   bool
	}{
		"a worker":              {abort: []string{"abort", "w"}},
		"a worker in its hooks": {abort: []string{"abort", "w"}, hook: true},
		"the run":               {abort: []string{"abort"}},
		"a worker after a kill": {killed: true, abort: []string{"abort", "w"}},
		"the run after a kill":  {killed: true, abort: []string{"abort"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			wait := hold
			if c.hook {
				wait = "true"
			}
			p := newProject(t, orchtest.Files{"orch.yaml": `workers:
- id: w
  allowed_artifacts: [a, b]
  max_attempts: 2
  run: test $ORCH_ATTEMPT = 2 || { echo first >a; exit 1; }; echo $((6*7)) >a; git add a; git commit -qm Own; echo $((7*8)) >b; ` + wait})
			p.WriteScript(".git/hooks/pre-commit", "test ! -e b || { "+hold+"; }")
			orch := p.start(nil, "phase", "run")
			p.awaitSign("started")
			if c.killed {
				p.must(orch.Process.Kill())
				orch.exits(-1)
			}
			p.Orch(0, c.abort...)
			<-orch.done
			wantContains(t, p.Run("orch", "review", "w").Stdout, "+42", "+56")
			wantEqual(t, "its branch", p.sh(`git show "$(git for-each-ref --format='%(refname)' 'refs/heads/orch/*/w'):b"`), "56")
		})
	}
}
