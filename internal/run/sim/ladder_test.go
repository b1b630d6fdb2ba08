package sim

import (
	"hash/crc32"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/run/schedule"
)

// A rung that settles a conflict wrongly leaves one of these in the file.
const (
	failsValidate     = "!validate"
	failsVerification = "!verification"
)

// settle is what a rung makes of the conflicts in the shared file. How well it does
// depends only on the rung and the sides, as it would in git.
func (w *world) settle(e schedule.MergeBranch, tree files, conflicts []string) (files, []string, []schedule.Hunk) {
	if e.Key.Rung == schedule.RungGit || !slices.Equal(conflicts, []string{sharedFile}) {
		return tree, conflicts, nil
	}
	content := strings.ReplaceAll(tree[sharedFile], conflictMarker, "")
	switch crc32.ChecksumIEEE([]byte(content+string(e.Key.Rung))) % 5 {
	case 0:
		return tree, conflicts, nil
	case 1:
		content += failsValidate
	case 2:
		content += failsVerification + e.Worker
	}
	return tree.with(sharedFile, content), nil, []schedule.Hunk{{Path: sharedFile, Rung: e.Key.Rung, Line: 1}}
}

func verifyMerged(j job.Job, c *commit) job.Result {
	check, result := job.CheckResult{Command: j.Worker.Verification[0], Tree: c.Tree}, job.Result{Outcome: job.Passed}
	if strings.Contains(c.files[sharedFile], failsVerification+j.Worker.ID) {
		check.ExitCode, result = 1, failed(job.ReasonVerification)
	}
	result.Checks = []job.CheckResult{check}
	return result
}

// checkSettled holds what rungs have settled on the way from one commit to another to the rules.
func (w *world) checkSettled(from, to *commit) {
	if strings.Contains(to.files[sharedFile], failsValidate) {
		violate("a conflict lands as %q, which fails validate", to.files[sharedFile])
	}
	shown, p := w.state.SettledMerges(), w.state.Plan
	for _, m := range w.state.Merges {
		c, t := w.git.byID[m.Result.Commit], w.state.Task(m.Worker)
		if len(m.Settled) == 0 || m.Key.Replay || !onFirstParents(c, from, to) {
			continue
		}
		switch {
		case m.Refusal != "":
			violate("the merge of %s lands, though it was refused: %s", m.Worker, m.Refusal)
		case m.Key.Rung != schedule.RungGit && (p.Merge.Policy == plan.PolicyConsensus || p.Merge.Settle == plan.SettleOff):
			violate("%s settles a conflict of %s under %+v", m.Key.Rung, m.Worker, p.Merge)
		case slices.Contains(t.Spec.Verification, "verify") && strings.Contains(c.files[sharedFile], failsVerification+t.ID) && strings.Contains(to.files[sharedFile], failsVerification+t.ID):
			violate("a conflict lands as %q, which fails the verification of %s", to.files[sharedFile], t.ID)
		case !slices.Contains(shown, m):
			violate("the settled conflict of %s lands, and is not shown", m.Worker)
		}
	}
}

// onFirstParents reports whether c is on the way back from to, before from.
func onFirstParents(c, from, to *commit) bool {
	for to != from && to != c && len(to.parents) > 0 {
		to = to.parents[0]
	}
	return to == c && to != from
}

// TestEveryRungComesUp keeps the checks above from passing for want of a settled conflict.
func TestEveryRungComesUp(t *testing.T) {
	t.Parallel()
	missing := map[string]bool{
		"regenerate lands": true, "lines lands": true, "mergiraf lands": true,
		"lines fails validate": true, "lines fails verification": true, "mergiraf fails validate": true,
	}
	for seed := uint64(0); seed < 3000 && len(missing) > 0; seed++ {
		w := troubledWorld(seed)
		attempt(w.play)
		for _, m := range w.state.SettledMerges() {
			if w.state.Task(m.Worker).Landed() {
				delete(missing, string(m.Key.LastRung())+" lands")
			}
		}
		for _, m := range w.state.Merges {
			if strings.HasPrefix(m.Refusal, "validate") {
				delete(missing, string(m.Key.LastRung())+" fails validate")
			} else if m.Refusal != "" {
				delete(missing, string(m.Key.LastRung())+" fails verification")
			}
		}
	}
	if len(missing) > 0 {
		t.Errorf("in no simulated run: %v", slices.Sorted(maps.Keys(missing)))
	}
}
