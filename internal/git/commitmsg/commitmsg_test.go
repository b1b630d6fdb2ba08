package commitmsg_test

import (
	"testing"

	"github.com/orch/orch/internal/git/commitmsg"
)

func TestOwnTrailersJoinThoseOfAMessage(t *testing.T) {
	t.Parallel()
	for message, want := range map[string]string{
		"fix: a":                                   "fix: a\n\nOwn: 1\n",
		"A\n\nWhy: it\nbroke.\n":                   "A\n\nWhy: it\nbroke.\n\nOwn: 1\n",
		"A\n\n    code\n\nRefs: x\n y\nown: 2\n":   "A\n\n    code\n\nOwn: 1\nRefs: x\n y\n",
		"A\n\nBREAKING CHANGE: b\nSigned-by: me\n": "A\n\nBREAKING CHANGE: b\n\nOwn: 1\nSigned-by: me\n",
	} {
		if got := commitmsg.Parse(message).Without("Own").WithOwn("Own: 1").String(); got != want {
			t.Errorf("%q: got %q, want %q", message, got, want)
		}
	}
}

func TestASubjectGetsItsPrefixOnce(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ prefix, subject, want string }{
		{"", "Add a", "Add a"},
		{"feat", "Add a", "feat: add a"},
		{"feat", "README is new", "feat: README is new"},
		{"feat", "feat(api)!: add a", "feat(api)!: add a"},
		{"fix(api):", "feat: add a", "fix(api): add a"},
		{"[skip ci]", "Add a", "[skip ci] Add a"},
		{"ABC-1", "ABC-1: Add a", "ABC-1: Add a"},
	} {
		if got := commitmsg.WithPrefix(c.prefix, c.subject); got != c.want {
			t.Errorf("%q and %q: got %q, want %q", c.prefix, c.subject, got, c.want)
		}
	}
}
