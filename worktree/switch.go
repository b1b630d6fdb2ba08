package worktree

import (
	"cmp"
	"context"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/orch/orch/internal/git"
)

// maxPatchedFiles is the difference beyond which git's own checkout is the
// quicker: it writes in parallel, and a partial clone fetches in one go.
const maxPatchedFiles = 500

// switchTree takes the files and the index from the base index, less the
// missing files, to tree.
func (s *slot) switchTree(ctx context.Context, tree string, missing []string) error {
	if s.base == nil {
		return s.readTree(ctx, tree)
	} else if tree == s.Tree {
		return s.restore(ctx, s.base, missing)
	}
	changes, err := s.diffTrees(ctx, s.Tree, tree)
	if err != nil {
		return err
	}
	stale := s.staleAfter(changes)
	if err := removeUnder(s.dir, stale...); err != nil {
		return err
	}
	if len(stale) > 0 || len(changes) > maxPatchedFiles || len(s.pool.opts.Sparse) > 0 || s.pool.isPartialClone() {
		return s.readTree(ctx, tree)
	}
	return s.patchTree(ctx, tree, changes, missing)
}

// patchTree touches only the files that differ.
func (s *slot) patchTree(ctx context.Context, tree string, changes []git.Change, missing []string) error {
	index, err := s.applyChanges(ctx, s.base, changes)
	if err != nil {
		return err
	}
	// The trees differ if git has left out a path that it refuses to check out.
	if patched, _ := s.pool.writer.Write(ctx, index); patched != tree {
		return s.readTree(ctx, tree)
	}
	wanted := newPathSet(missing)
	for _, c := range changes {
		if c.New.Mode != filemode.Empty {
			wanted[c.New.Path] = true
			continue
		}
		delete(wanted, c.New.Path)
		if err := removeAll(filepath.Join(s.dir, c.New.Path)); err != nil {
			return err
		}
		for dir := path.Dir(c.New.Path); dir != "."; dir = path.Dir(dir) {
			_ = syscall.Rmdir(filepath.Join(s.dir, dir)) // if it is empty
		}
	}
	return s.restore(ctx, index, slices.Sorted(maps.Keys(wanted)))
}

// restore writes files anew from index, which becomes the worktree's.
func (s *slot) restore(ctx context.Context, index *git.Index, paths []string) (err error) {
	if s.base, err = s.edit(index, paths, func(part *git.Repo) error { return part.CheckOut(ctx, true, paths) }); err != nil {
		return s.checkoutError(ctx, err)
	}
	if err := s.writeIndex(nextIndex, s.base); err != nil {
		return err
	}
	return s.promoteNext()
}

// readTree leaves it all to git, which looks at every file.
func (s *slot) readTree(ctx context.Context, tree string) (err error) {
	repo := s.git().WithConfig("checkout.workers=" + cmp.Or(s.pool.config["checkout.workers"], "0"))
	if len(s.pool.opts.Sparse) > 0 {
		if err := os.MkdirAll(s.gitPath("info"), 0o777); err != nil {
			return err
		}
		if err := setContent(s.gitPath("info/sparse-checkout"), conePatterns(s.pool.opts.Sparse)); err != nil {
			return err
		}
		repo = repo.WithConfig("core.sparseCheckout=true", "core.sparseCheckoutCone=true")
	}
	if err := repo.ReadTree(ctx, git.Overwrite, tree); err != nil {
		return s.checkoutError(ctx, err)
	}
	s.base, err = s.readIndex("index")
	return err
}

// staleAfter lists what git would leave as it is, although a fresh checkout
// would differ: submodules that moved, and files whose attributes changed.
func (s *slot) staleAfter(changes []git.Change) (stale []string) {
	for _, c := range changes {
		if c.Old.Mode == filemode.Submodule || c.New.Mode == filemode.Submodule {
			stale = append(stale, c.New.Path)
		}
		if dir, name := path.Split(c.New.Path); name == ".gitattributes" {
			for i, end := s.base.Under(strings.TrimSuffix(dir, "/")); i < end; i++ {
				stale = append(stale, s.base.Path(i))
			}
		}
	}
	return stale
}
