package merge_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/orch/orch/internal/test/orchtest"
	"github.com/orch/orch/merge"
)

// A Repo that has made the merges so far knows their base, and merges without
// git where it can. One that has not must ask git.
func TestMergesWithoutGitAreGits(t *testing.T) {
	t.Parallel()
	const sides = 24
	paths := []string{"a", "a.b", "d/x", "d/y", "d/new", "d/e/z", "d/e/new", "f/only", "f/new", "g/1", "g/2", "h/x", "d", "f", "a/x"}
	random := rand.New(rand.NewPCG(1, 2))
	var history strings.Builder
	history.WriteString("commit refs/heads/base\ncommitter T <t@example.com> 1 +0000\ndata 0\n")
	for _, path := range []string{"a", "a.b", "d/x", "d/y", "d/e/z", "f/only", "g/1", "g/2"} {
		fmt.Fprintf(&history, "M 644 inline %s\ndata <<END\n%sEND\n", path, strings.Repeat(path+"\n", 20))
	}
	edits := []string{"D g/1", "D g/2", "R d/e h", "R f moved", "R d/x h/x", "R d/x elsewhere", "R a d/new", "D d/x"}
	for side := range sides {
		fmt.Fprintf(&history, "commit refs/heads/side%d\ncommitter T <t@example.com> %[1]d +0000\ndata 0\nfrom refs/heads/base\n", side)
		if side < len(edits) {
			fmt.Fprintln(&history, edits[side])
			continue
		}
		for range 1 + random.IntN(2) {
			mode := []string{"644", "644", "755", "120000"}[random.IntN(4)]
			fmt.Fprintf(&history, "M %s inline %s\ndata 1\n%d\n", mode, paths[random.IntN(len(paths))], random.IntN(2))
		}
	}
	r := orchtest.NewRepo(t, files{"history": history.String()})
	sh(t, r, "git fast-import --quiet <history")

	knowing, asking, conflicts := open(t, r.Dir), open(t, r.Dir), 0
	for ours := range sides / 2 {
		first, err := knowing.Merge(t.Context(), merge.Options{Onto: "base", Commit: fmt.Sprint("side", ours), Keep: "refs/kept/"})
		must(t, err)
		for theirs := ours + 1; theirs < sides; theirs += 1 + ours/len(edits) {
			opts := merge.Options{Onto: first.Commit, Commit: fmt.Sprint("side", theirs), DryRun: true}
			want, err := asking.Merge(t.Context(), opts)
			must(t, err)
			opts.DryRun, opts.Keep = false, "refs/kept/"
			got, err := knowing.Merge(t.Context(), opts)
			must(t, err)
			equal(t, fmt.Sprintf("conflicts of sides %d and %d", ours, theirs), got.Conflicts, want.Conflicts)
			if len(want.Conflicts) > 0 {
				conflicts++
			} else {
				equal(t, fmt.Sprintf("tree of sides %d and %d", ours, theirs), got.Tree, want.Tree)
			}
		}
	}
	if conflicts < sides {
		t.Errorf("only %d pairs conflict", conflicts)
	}
	r.Git("fsck", "--strict", "--no-dangling")
}
