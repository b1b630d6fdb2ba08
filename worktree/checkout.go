package worktree

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/proc"
)

// CheckoutError means that git could not check out the files: a required
// filter failed, say, or a partial clone could not fetch them.
type CheckoutError struct{ Err error }

func (e *CheckoutError) Error() string { return "check out the worktree: " + e.Err.Error() }

func (e *CheckoutError) Unwrap() error { return e.Err }

// digestSettings digests everything outside a tree that decides which bytes a
// checkout of it has. A worktree made to another recipe is not reused.
func (p *Pool) digestSettings() string {
	digest := sha256.New()
	fmt.Fprintf(digest, "%q %q", p.opts.Sparse, os.Getenv("GIT_LFS_SKIP_SMUDGE"))
	for _, key := range slices.Sorted(maps.Keys(p.config)) {
		section, _, _ := strings.Cut(key, ".")
		if section == "filter" || section == "submodule" || strings.HasPrefix(key, "lfs.fetch") ||
			slices.Contains([]string{"core.autocrlf", "core.eol", "core.symlinks", "core.attributesfile"}, key) {
			fmt.Fprintf(digest, "%q %q", key, p.config[key])
		}
	}
	attributes, _ := os.ReadFile(filepath.Join(p.repo.CommonDir, "info", "attributes"))
	digest.Write(attributes)
	return fmt.Sprintf("%x", digest.Sum(nil)[:8])
}

// checkout makes the files those of tree, and returns the kept paths that it
// left among them.
func (s *slot) checkout(ctx context.Context, tree string) (kept []string, err error) {
	left := s.known
	s.known = nil
	if left == nil {
		if left, err = s.sweep(ctx); err != nil {
			return nil, err
		}
	}
	missing, kept := left.missing, left.kept
	treeChanged := tree != s.Tree
	if treeChanged || len(missing) > 0 {
		if err := s.switchTree(ctx, tree, missing); err != nil {
			return nil, err
		}
		if err := s.finishCheckout(ctx, tree); err != nil {
			return nil, err
		}
	}
	s.startWatching(left.extra, treeChanged)
	return kept, nil
}

// finishCheckout fills the submodules, and makes the index the base index.
func (s *slot) finishCheckout(ctx context.Context, tree string) error {
	if err := cloneSubmodules(ctx, s.base, s.pool.repo.Top, s.dir, s.marker()); err != nil {
		return s.checkoutError(ctx, err)
	}
	makeNewest(s.gitPath("index"))
	s.Tree, s.Index = tree, stampOf(s.gitPath("index"))
	return s.link("index", baseIndex)
}

// leftovers are how a worktree differs from its base index when nothing in it
// has to go.
type leftovers struct {
	drift
	kept []string // in or among the extra paths
}

// sweep removes all that differs from the base index, but for the kept paths.
func (s *slot) sweep(ctx context.Context) (*leftovers, error) {
	if s.base == nil {
		return &leftovers{}, nil
	}
	d, err := s.scan()
	if err != nil {
		return nil, err
	}
	kept, err := s.removeDrift(ctx, d)
	if err != nil {
		return nil, err
	}
	// Where case is ignored, an extra path can be a tracked one by another name.
	d, err = s.scan()
	return &leftovers{d, kept}, err
}

func (s *slot) removeDrift(ctx context.Context, d drift) (kept []string, err error) {
	for _, dir := range d.oddDirs {
		err = errors.Join(err, unix.Chmod(filepath.Join(s.dir, dir), s.Perm))
	}
	if err := errors.Join(err, removeUnder(s.dir, d.changed...)); err != nil {
		return nil, err
	}
	if kept, err = s.listKept(ctx, d.extra); err != nil {
		return nil, err
	}
	return kept, removeUnder(s.dir, s.unkept(d.extra, kept)...)
}

// unkept returns what is left of the extra paths without the kept ones.
func (s *slot) unkept(extra, kept []string) (rest []string) {
	keeps, above := newPathSet(kept), withParents(kept)
	for todo := slices.Clone(extra); len(todo) > 0; todo = todo[1:] {
		switch path := todo[0]; {
		case keeps.covers(path):
		case above[path]:
			entries, _ := os.ReadDir(filepath.Join(s.dir, path))
			for _, entry := range entries {
				todo = append(todo, join(path, entry.Name()))
			}
		default:
			rest = append(rest, path)
		}
	}
	return rest
}

func (s *slot) listKept(ctx context.Context, extra []string) ([]string, error) {
	if len(extra) == 0 || len(s.pool.opts.Keep) == 0 {
		return nil, nil
	}
	return s.git().List(ctx, git.Listing{Untracked: true, Directories: true, Matching: s.pool.opts.Keep, Under: ifFew(extra)})
}

// unignored lists the untracked files that git does not ignore, at least those under paths.
func unignored(ctx context.Context, repo *git.Repo, paths []string) ([]string, error) {
	return repo.List(ctx, git.Listing{Untracked: true, Unignored: true, Under: ifFew(paths)})
}

// ifFew returns the paths to narrow a listing to: none, if they are so many that
// listing everything is cheaper.
func ifFew(paths []string) []string {
	const maxPaths = 100
	if len(paths) > maxPaths {
		return nil
	}
	return paths
}

func (s *slot) checkoutError(ctx context.Context, err error) error {
	if s.refusal(ctx, err) != nil {
		return &CheckoutError{err}
	}
	return err
}

// refusal returns err if git said no, and nil if a signal or a full disk stopped it.
func (s *slot) refusal(ctx context.Context, err error) *git.Error {
	if gitErr, ok := errors.AsType[*git.Error](err); ok && gitErr.ExitCode > 0 && ctx.Err() == nil && !s.pool.isDiskFull(err) {
		return gitErr
	}
	return nil
}

// isDiskFull reports whether a full disk may be what err comes from. Git does
// not always say so.
func (p *Pool) isDiskFull(err error) bool {
	_, full := errors.AsType[*proc.FullDiskError](proc.BlameDisk(err, p.dir, p.repo.CommonDir))
	return full
}
