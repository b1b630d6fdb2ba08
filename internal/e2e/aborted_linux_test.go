package e2e_test

import (
	"syscall"
	"testing"

	"github.com/orch/orch/internal/orchtest"
)

func TestAnAbortedWorkersFilesCanBeReviewed(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		killed bool
		abort  []string
	}{
		"a worker":              {abort: []string{"abort", "w"}},
		"the run":               {abort: []string{"abort"}},
		"a worker after a kill": {killed: true, abort: []string{"abort", "w"}},
		"the run after a kill":  {killed: true, abort: []string{"abort"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, orchtest.Files{"orch.yaml": `workers:
- id: w
  allowed_artifacts: [a, b]
  max_attempts: 2
  run: test $ORCH_ATTEMPT = 2 || { echo first >a; exit 1; }; echo $((6*7)) >a; git add a; git commit -qm Own; echo $((7*8)) >b; ` + hold})
			orch := p.start(nil, "phase", "run")
			p.awaitSign("started")
			if c.killed {
				orch.signal(syscall.SIGKILL)
				orch.exits(-1)
			}
			p.Orch(0, c.abort...)
			<-orch.done
			wantContains(t, p.Run("orch", "review", "w").Stdout, "+42", "+56")
			wantEqual(t, "its branch", p.sh(`git show "$(git for-each-ref --format='%(refname)' 'refs/heads/orch/*/w'):b"`), "56")
		})
	}
}
