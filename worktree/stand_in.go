package worktree

import (
	"context"
	"errors"
	"os"

	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/orch/orch/internal/git"
)

// WithFilesOf calls setUp while the worktree has the files of another commit, and
// then puts its own back. It is for files that setup commands cannot read, such
// as those with conflict markers. Call [Worktree.MarkPrepared] afterwards.
func (w *Worktree) WithFilesOf(ctx context.Context, commit string, setUp func() error) error {
	s := w.slot
	changes, err := s.git().Diff(ctx, s.Tree, commit)
	if err != nil {
		return err
	}
	var own, other []git.Entry
	for _, c := range changes {
		submodule := c.Old.Mode == filemode.Submodule || c.New.Mode == filemode.Submodule
		if !submodule && len(Hidden(s.pool.opts.Sparse, []string{c.Old.Path})) == 0 {
			own, other = append(own, c.Old), append(other, c.New)
		}
	}
	// Marked as prepared, the other files do not pass for work after a crash.
	if err = s.writeFiles(ctx, commit, other); err == nil {
		err = w.MarkPrepared(ctx)
	}
	if err == nil {
		err = setUp()
	}
	for _, file := range own {
		delete(w.prepared.Untracked, file.Path)
	}
	return errors.Join(err, s.writeFiles(context.WithoutCancel(ctx), s.Tree, own))
}

// writeFiles makes some files as tree has them. One without a mode is removed.
func (s *slot) writeFiles(ctx context.Context, tree string, files []git.Entry) error {
	root, err := os.OpenRoot(s.dir)
	if err != nil {
		return err
	}
	defer root.Close()
	var present []string
	for _, file := range files {
		if file.Mode != filemode.Empty {
			present = append(present, file.Path)
			continue
		}
		info, err := lstatIn(s.dir, file.Path)
		if err == nil && info != nil && !info.IsDir() {
			err = root.Remove(file.Path)
		}
		if err != nil {
			return err
		}
	}
	if err := s.next().ReadTree(ctx, git.Afresh, tree); err != nil {
		return err
	}
	return errors.Join(s.next().CheckOut(ctx, true, present), removeAll(s.gitPath(nextIndex)))
}
