package guard_test

import "testing"

// In each story mine holds a person's change to notes, and so does a guarded branch.
func TestAPersonsCommitsStayTheirOwnOnAGuardedBranch(t *testing.T) {
	t.Parallel()
	const (
		helped    = "git switch -q mine; branch agent/help src/b; git merge -q agent/help;"
		teammates = "branch mine notes;" + withOrigin + "git branch -D mine;"
	)
	for name, script := range map[string]string{
		"merged back":            "branch mine notes;" + helped,
		"merged back twice":      "branch mine notes;" + helped + "echo >todo; save; git switch -q agent/help; git merge -q mine; echo >src/c; save; git switch -q mine; git merge -q agent/help",
		"rebased, and then cut":  "branch mine notes;" + diverged + "git rebase -q main mine; git branch agent/idle HEAD",
		"a teammate's, and cut":  teammates + "git switch -q mine; git switch -qc agent/idle",
		"a teammate's, and held": teammates + "git switch -qc agent/idle; git pull -q origin mine; git branch mine origin/mine",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := newUser(t)
			u.sh(script + "\ngit switch -q main")
			u.passes("orch check mine; orch hook install; git merge --no-ff mine")
		})
	}
}

func TestAPersonsCommitDoesNotCoverTheGuardedOnesBeneathIt(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.sh(`git switch -q agent/bad; git switch -qc mine; save; git switch -q agent/bad; git merge -q mine; save
		git switch -q mine; git merge -q agent/bad; git switch -q main`)
	u.isRefused("orch hook install; git merge mine", "ci/job")
}
