package sim

import (
	"slices"
	"testing"

	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/run/schedule"
)

// These tests have a run come to the queue with a job that is no check of its result.

// slowSpares is a world in which a spare ends last.
type slowSpares struct{ *world }

func (w slowSpares) Start(effect schedule.Background) {
	if run, ok := effect.(schedule.RunJob); ok && w.state.Job(run.Job).Spare {
		w.last = w.state.Job(run.Job).Worker
	}
	w.world.Start(effect)
}

func TestRunEndsThoughASpareOutlastsItsBuilders(t *testing.T) {
	t.Parallel()
	for suspect, slowest := range map[habit]habit{slips: good, needsMending: mends} {
		workers := []plan.Worker{builder("w0", good), builder("w1", suspect), builder("w2", slowest)}
		workers[1].Run, workers[1].Agent, workers[1].MaxAttempts = "", "agent", 2
		w := newWorld(planOf(workers...), files{}, 1)
		w.around, w.slow, w.last = slowSpares{w}, true, "w2"
		if violated := attempt(func() { w.seeThrough() }); violated != "" || len(w.landed()) != 3 || w.last != "w1" {
			t.Errorf("with a suspect that %s: landed %v, and %s ended last: %s", suspect, w.landed(), w.last, violated)
		}
	}
}

// verifiedSubmissions have one branch each, which has a verification.
func verifiedSubmissions(count int) (plans []*plan.Plan) {
	for n := range count {
		plans = append(plans, submission(n, good))
		plans[n].Workers[0].Verification = []string{"verify"}
	}
	return plans
}

func TestWorkIsVerifiedOnTopOfItsBatch(t *testing.T) {
	t.Parallel()
	for seed := range uint64(20) {
		c := newCrowd(seed, files{}, verifiedSubmissions(6)...)
		if violated := attempt(c.play); violated != "" || len(c.submitters[0].landed()) != 6 || c.checks > 2 {
			t.Fatalf("seed %d: landed %v in %d checks: %s", seed, c.submitters[0].landed(), c.checks, violated)
		}
		for _, s := range c.submitters {
			tree := s.state.Landings[0].To.Tree
			verifies := func(j *schedule.Job) bool { return j.Kind == job.Verify && j.Tree == tree && j.Passed() }
			if tree != s.state.Tasks[0].Result().Tree && !slices.ContainsFunc(s.state.Jobs, verifies) {
				t.Fatalf("seed %d: %s lands on other work, and was not verified there", seed, s.state.Run)
			}
		}
	}
}

func TestVerificationBlamesOnlyOnTheTarget(t *testing.T) {
	t.Parallel()
	blamed := false
	for seed := range uint64(20) {
		plans := verifiedSubmissions(6)
		plans[1].Workers[0].Goal = "fails-after-b0"
		c := newCrowd(seed, files{sharedFile: "base"}, plans...)
		base, spoiler, victim := c.git.refs[target], c.submitters[0].plan.Workers[0], c.submitters[1].state.Tasks[0]
		c.git.refs[spoiler.Branch] = c.git.commit(write(spoiler, base.files, "by hand").with(sharedFile, failsVerification+victim.ID), base)
		if violated := attempt(c.play); violated != "" {
			t.Fatalf("seed %d: %s", seed, violated)
		}
		if victim = c.submitters[1].state.Tasks[0]; victim.Reason == job.ReasonVerification {
			blamed = true
			if c.git.byID[c.submitters[1].state.Base.Commit].files[spoiler.ID] == "" {
				t.Fatalf("seed %d: %s is blamed on top of work that had not landed", seed, victim.ID)
			}
		}
	}
	if !blamed {
		t.Error("the verification never failed")
	}
}
