package e2e_test

import (
	"testing"

	"github.com/orch/orch/internal/test/orchtest"
)

// halfLanded has a run whose landing failed at the second of three files, which
// needs a store that is down, and so cannot be put back either.
func halfLanded(t *testing.T) *project {
	t.Helper()
	p := newProject(t, orchtest.Files{
		".gitattributes": "m filter=store\n", "a": "old\n", "m": "old\n", "z": "old\n",
		"orch.yaml": "workers: [{id: other, allowed_artifacts: other, run: touch other}]\n",
	})
	p.sh(`git config filter.store.smudge 'test ! -e ~/down && cat'; git config filter.store.clean cat; git config filter.store.required true
		git switch -qc feature; for f in a added m z; do echo new >$f; done; git add .; git commit -qm Feature; git switch -q main; touch ~/down`)
	wantContains(t, p.says(exitUsage, "merge", "feature"), "store")
	return p
}

func TestALandingThatFailedLandsOnlyIfAsked(t *testing.T) {
	t.Parallel()
	const old, landed = "old\nold\nold", "new\nnew\nnew\nnew"
	for script, want := range map[string]string{
		"orch land":                          landed,
		"orch abort":                         old,
		"orch clean --force":                 old,
		"orch abort; orch phase run":         old,
		"orch phase run":                     old,
		"orch phase run; orch merge feature": landed,
	} {
		t.Run(script, func(t *testing.T) {
			t.Parallel()
			p := halfLanded(t)
			p.sh("rm ~/down; " + script)
			wantEqual(t, "checkout", p.sh("git status --porcelain; cat a* m z"), want)
		})
	}
}

func TestAbortDoesNotLeaveACheckoutHalfUpdated(t *testing.T) {
	t.Parallel()
	p := halfLanded(t)
	wantContains(t, p.says(exitUsage, "abort"), "half updated", "store", "orch land")
	wantContains(t, p.says(0, "clean", "--force"), "Kept", "half updated")
	wantEqual(t, "checkout", p.sh("rm ~/down; orch abort >/dev/null; git status --porcelain"), "")
}
