package worktree

import (
	"context"
	"path/filepath"
	"slices"

	"github.com/orch/orch/internal/fspath"
	"github.com/orch/orch/internal/git"
)

// checkouts are the user's: the one that the pool was opened in and, if that is
// a linked worktree, the main one, whose environment it may use.
func (p *Pool) checkouts() (dirs []string) {
	if p.repo.Top != "" {
		dirs = append(dirs, fspath.Physical(p.repo.Top))
	}
	if main, name := filepath.Split(fspath.Physical(p.repo.CommonDir)); name == ".git" && p.config["core.bare"] != "true" {
		dirs = append(dirs, filepath.Clean(main))
	}
	return slices.Compact(dirs)
}

// Enclosing returns the user's checkout if the pool lies inside it, or else "".
// Programs that search parent directories then find the user's files.
func (p *Pool) Enclosing() string {
	for _, dir := range p.userDirs {
		if fspath.Holds(dir, p.dir) {
			return dir
		}
	}
	return ""
}

// inCheckout returns a physical path relative to the user's checkout that holds it.
func (p *Pool) inCheckout(path string) (relative string, ok bool) {
	if fspath.Holds(p.dir, path) {
		return "", false
	}
	for _, dir := range p.userDirs {
		if relative, ok := fspath.Below(dir, path); ok {
			return relative, true
		}
	}
	return "", false
}

// userCode is like inCheckout, for a path at which git tracks something. A
// worktree has its own version of that.
func (p *Pool) userCode(path string) (relative string, ok bool, err error) {
	relative, ok = p.inCheckout(path)
	if !ok {
		return "", false, nil
	}
	tracked, err := p.tracked()
	return relative, relative == "" || tracked[relative], err
}

// listTracked returns the files that the user's checkouts track, and their directories.
func (p *Pool) listTracked(ctx context.Context) (pathSet, error) {
	var tracked []string
	for _, dir := range p.userDirs {
		files, err := git.At(dir).List(ctx, git.Listing{Tracked: true, InSubmodules: true})
		if err != nil {
			return nil, err
		}
		tracked = append(tracked, files...)
	}
	return withParents(tracked), nil
}
