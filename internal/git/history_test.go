package git_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/test/orchtest"
)

func TestWalksSelectCommits(t *testing.T) {
	t.Parallel()
	r := orchtest.NewRepo(t, nil)
	r.Git("update-ref", "refs/remotes/origin/main", r.Commit("pushed", nil))
	r.Git("switch", "--quiet", "--create", "side")
	r.Commit("side\n\nIt says a.b", nil)
	r.Git("switch", "--quiet", "main")
	r.Commit("own\n\nIt says a-b", nil)
	r.Git("merge", "--quiet", "--message=merge", "side")
	main := []string{"main"}
	for want, walk := range map[string]git.Walk{
		"":                       {},
		"merge own pushed Start": {From: main, FirstParent: true},
		"merge own":              {From: main, Not: []string{"side", ""}},
		"own":                    {From: main, Not: []string{"side"}, NoMerges: true},
		"own merge":              {From: main, FirstParent: true, Limit: 2, OldestFirst: true},
		"side":                   {From: main, Saying: []string{"a.b", "no such text"}},
		"merge side own":         {From: main, Unpushed: true},
		"pushed":                 {From: []string{"MERGE_HEAD"}, FromRefs: []string{"refs/remotes/*"}, IgnoreMissing: true, TipsOnly: true},
	} {
		log, err := git.At(r.Dir).Log(t.Context(), walk)
		var subjects, ids []string
		for _, entry := range log {
			subjects, ids = append(subjects, entry.Subject), append(ids, entry.ID)
		}
		if got := strings.Join(subjects, " "); err != nil || got != want {
			t.Errorf("%+v selects %q (%v), want %q", walk, got, err, want)
		}
		if got, err := git.At(r.Dir).Commits(t.Context(), walk); err != nil || !slices.Equal(got, ids) {
			t.Errorf("%+v has the ids %v (%v), but the log has %v", walk, got, err, ids)
		}
	}
}

func TestOnlyHistoriesThatShareNothingHaveNoMergeBase(t *testing.T) {
	t.Parallel()
	r := orchtest.NewRepo(t, nil)
	apart := r.Git("commit-tree", "-m", "Apart", "HEAD^{tree}")
	if base, err := git.At(r.Dir).MergeBase(t.Context(), "main", apart); base != "" || err != nil {
		t.Errorf("unrelated commits have the base %q (%v)", base, err)
	}
	if _, err := git.At(r.Dir).MergeBase(t.Context(), "main", "gone"); err == nil || !strings.HasPrefix(err.Error(), "compare histories: git merge-base: ") {
		t.Errorf("a missing commit gives the error %v", err)
	}
}

func TestReflogListsTheLatestFirst(t *testing.T) {
	t.Parallel()
	r := orchtest.NewRepo(t, nil)
	want := []git.ReflogEntry{{Commit: r.Commit("Next", nil), Message: "commit: Next"}}
	if got, err := git.At(r.Dir).Reflog(t.Context(), "refs/heads/main", 1); err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v (%v), want %v", got, err, want)
	}
}
