// Package merge holds the gates between a branch and its target: [Repo.Inspect]
// checks what a branch writes, [Repo.Merge] joins it to others in git's object
// store, and [Repo.Land] moves the target and its checkouts.
//
// The gates fail closed: what cannot be read is an error, never a pass. No
// setting for diffs, renames, submodules or replacement objects changes their
// answers.
package merge

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"sync"

	"github.com/orch/orch/internal/git"
)

// Repo is a git repository. It is safe for concurrent use.
type Repo struct {
	git     *git.Repo
	objects *git.Objects
	trees   treeCache
	lineage lineage
	keeper  *keeper

	// Only a keeper's Repo has these, since it makes many merges in a row.
	treeWriter   *git.TreeWriter
	commitWriter *git.CommitWriter

	configMu sync.Mutex
	config   git.Config
}

// OpenOptions say which repository to open, and how.
type OpenOptions struct {
	// Dir is any directory of the repository, which may be bare.
	Dir string
	// Env holds KEY=VALUE pairs for git. Variables that point git at a
	// repository are not inherited, so a pre-receive hook passes its
	// GIT_OBJECT_DIRECTORY and GIT_ALTERNATE_OBJECT_DIRECTORIES here.
	Env []string
}

// Open opens the repository that holds dir. The caller must close it.
func Open(ctx context.Context, dir string) (*Repo, error) {
	return OpenWith(ctx, OpenOptions{Dir: dir})
}

// OpenWith is [Open] with options.
func OpenWith(ctx context.Context, opts OpenOptions) (*Repo, error) {
	repo, err := git.Open(ctx, opts.Dir)
	if err != nil {
		return nil, err
	}
	return Of(repo.With(opts.Env...)), nil
}

// Of is [Open] for a repository that orch has found already.
func Of(repo *git.Repo) *Repo {
	repo = repo.With(
		"GIT_GRAFT_FILE="+filepath.Join(repo.CommonDir, "orch", "no-grafts"),
		// In git 2.39, core.useReplaceRefs overrides GIT_NO_REPLACE_OBJECTS.
		"GIT_REPLACE_REF_BASE=refs/orch-no-replacements/",
	)
	return &Repo{git: repo, objects: repo.Objects(), keeper: newKeeper(repo)}
}

// Close ends the git processes that r has started.
func (r *Repo) Close() error { return errors.Join(r.objects.Close(), r.keeper.close()) }

// ErrNotFile is the error of [Repo.ReadFile] for a path that holds something else.
var ErrNotFile = errors.New("it is not a file")

// ReadFile returns the content of a file in a commit, such as the rules to hold
// a branch to. It follows links within the commit. The error is
// [fs.ErrNotExist] only if there is no such path, never if it cannot be read.
func (r *Repo) ReadFile(ctx context.Context, commit, path string) ([]byte, error) {
	c, err := r.objects.Commit(ctx, commit)
	if err != nil {
		return nil, err
	}
	found, escapes, err := r.walk(ctx, c.Tree, path)
	switch {
	case err != nil:
		return nil, err
	case escapes:
		return nil, fmt.Errorf("%w, but a link that leads out of the repository", ErrNotFile)
	case !found.exists():
		return nil, fs.ErrNotExist
	case !found.isRegular():
		return nil, ErrNotFile
	}
	blob, err := r.readObject(ctx, found.id(), "blob")
	return []byte(blob.Data), err
}

func (r *Repo) readConfig(ctx context.Context) (config git.Config, err error) {
	r.configMu.Lock()
	defer r.configMu.Unlock()
	if r.config == nil {
		r.config, err = r.git.Config(ctx)
	}
	return r.config, err
}
