package worktree_test

import (
	"errors"
	"testing"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/worktree"
)

func TestPeekSeesWhatWouldBeCommitted(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		sparse []string
		script string
	}{
		"files of each kind":       {script: "echo 2 >a; rm b; chmod +x src/c; echo new >src/new; ln -s a link; mkdir out; echo ignored >out/x"},
		"files and folders swap":   {script: "rm a; mkdir a; echo x >a/x; rm -r docs; echo y >docs; rm -r src/deep; ln -s .. src/deep"},
		"its own commit, and more": {script: "echo 2 >a; git commit -qam mine; echo 2 >b; git add b; echo 3 >src/c"},
		"a sparse checkout":        {sparse: []string{"src/"}, script: "echo 2 >src/c"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t)
			f.opts.Sparse = c.sparse
			const saveRef = "refs/orch/peeked"
			l := f.leaseWith(worktree.LeaseOptions{SaveRef: saveRef})
			l.work(c.script)
			repo, err := git.Open(t.Context(), f.Dir)
			f.must(err)
			peek, err := worktree.NewPeek(repo)
			f.must(err)
			defer peek.Close()

			draft, err := peek.Draft(t.Context(), saveRef, false)
			f.must(err)
			seen, _, err := draft.Commit(t.Context(), draft.Paths, 1000)
			f.must(err)
			tree, err := peek.Repo().Resolve(t.Context(), seen+"^{tree}")
			f.must(err)
			committed, err := l.tryCommit()
			f.must(err)
			f.equal("the tree", tree, committed.Tree)

			l.release()
			if _, _, err := draft.Commit(t.Context(), draft.Paths, 1000); !errors.Is(err, worktree.ErrNoDraft) {
				t.Errorf("after the lease, got %v, want ErrNoDraft", err)
			}
		})
	}
}
