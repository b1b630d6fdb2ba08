package git

import (
	"context"
	"slices"
	"strings"
)

// Init makes a repository with no hooks in r's directory.
func (r *Repo) Init(ctx context.Context, branch string) error {
	return r.command("make a repository", words("init", "--quiet", "--initial-branch="+branch, "--template=")).Run(ctx)
}

// Ignores reports whether git ignores a path of the work tree.
func (r *Repo) Ignores(ctx context.Context, path string) (bool, error) {
	return r.command("read what is ignored", words("check-ignore", "--quiet", "--", path)).test(ctx)
}

// Ignored returns those of the paths that match git's ignore rules, tracked or not.
func (r *Repo) Ignored(ctx context.Context, paths []string) ([]string, error) {
	ignored, err := r.command("read what is ignored", words("check-ignore", "--no-index", "--stdin", "-z")).feed(paths, "\x00").Fields(ctx)
	return ignored, unlessNo(err)
}

// CloneShared clones r into dir, with no files checked out. The clone borrows r's objects.
func (r *Repo) CloneShared(ctx context.Context, dir string) error {
	return r.WithConfig("protocol.file.allow=always").command("clone",
		words("clone", "--quiet", "--shared", "--no-checkout", "--origin=origin", "--", r.dir, dir)).Run(ctx)
}

// Detach checks a commit out, on no branch.
func (r *Repo) Detach(ctx context.Context, commit string) error {
	return r.command("check out "+commit, words("checkout", "--quiet", "--detach", commit)).Run(ctx)
}

// AddWorktree checks a branch out in a new worktree, even if git still lists one at dir.
func (r *Repo) AddWorktree(ctx context.Context, dir, branch string) error {
	return r.command("add a worktree", words("worktree", "add", "--quiet", "--force", "--force", dir, branch)).Run(ctx)
}

// AddEmptyWorktree is [Repo.AddWorktree] with no files checked out.
func (r *Repo) AddEmptyWorktree(ctx context.Context, dir, branch string) error {
	return r.command("add a worktree", words("worktree", "add", "--quiet", "--no-checkout", "--force", "--force", dir, branch)).Run(ctx)
}

// RemoveWorktree removes a worktree, whatever it holds.
func (r *Repo) RemoveWorktree(ctx context.Context, dir string) error {
	return r.command("remove a worktree", words("worktree", "remove", "--force", dir)).Run(ctx)
}

// IsClean reports whether the work tree holds nothing but HEAD's files and,
// unless strict, those that git ignores.
func (r *Repo) IsClean(ctx context.Context, strict bool) (bool, error) {
	dirt, err := r.WithConfig("core.fsmonitor=false").command("look for uncommitted work",
		words("status", "--porcelain", "--untracked-files=normal", "--ignore-submodules=none"), when(strict, "--ignored")).Output(ctx)
	return err == nil && len(dirt) == 0, err
}

// Listing selects files of the work tree. An untracked repository, or directory
// with Directories, is listed with a trailing slash.
type Listing struct {
	Tracked, Modified, Untracked bool
	// InSubmodules goes with Tracked alone.
	InSubmodules bool
	// Under, if set, holds pathspecs.
	Under []string
	// Unignored leaves out the untracked files that git ignores.
	Unignored bool
	// Matching and the file MatchingFrom, if either is set, have patterns as
	// in .gitignore. Only the files that match one are listed.
	Matching     []string
	MatchingFrom string
	// Directories lists a wholly untracked directory in place of its files.
	Directories bool
}

// List returns the paths that l selects.
func (r *Repo) List(ctx context.Context, l Listing) ([]string, error) {
	patterns := slices.Concat(each("--exclude=", l.Matching), when(l.MatchingFrom != "", "--exclude-from="+l.MatchingFrom))
	return r.command("list files", words("ls-files", "-z"), when(l.Tracked, "--cached"), when(l.Modified, "--modified"), when(l.Untracked, "--others"),
		when(l.InSubmodules, "--recurse-submodules"), when(l.Unignored, "--exclude-standard"), when(l.Directories, "--directory"),
		when(len(patterns) > 0, "--ignored"), patterns, words("--"), l.Under).Fields(ctx)
}

// HashFile returns the id that a file of the work tree would get.
func (r *Repo) HashFile(ctx context.Context, path string) (string, error) {
	return r.command("hash "+path, words("hash-object", "--", path)).Line(ctx)
}

// Smudged returns what a checkout would write for an entry.
func (r *Repo) Smudged(ctx context.Context, e Entry) ([]byte, error) {
	return r.command("filter "+e.Path, words("cat-file", "--filters", "--path="+e.Path, e.ID)).Output(ctx)
}

// EscapeGlob makes a path match only itself in one of git's patterns.
func EscapeGlob(path string) string {
	return strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`).Replace(path)
}
