package local

import "testing"

func TestOnlyThePlansPrefixMayCloseAnIssue(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ prefix, subject, want string }{
		{"fix", "feat: #3 is gone", "fix: issue 3 is gone"},
		{"Fixes #1:", "Fix #2", "Fixes #1: Fix issue 2"},
		{"[skip ci]", "Add a [skip ci]", "[skip ci] Add a (skip ci)"},
		{"feat:", "feat(api): fix #2", "feat(api): fix issue 2"},
	} {
		if got := workersMessage(c.prefix, c.subject).Subject; got != c.want {
			t.Errorf("%q and %q: got %q, want %q", c.prefix, c.subject, got, c.want)
		}
	}
}
