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
	"path/filepath"
	"sync"

	"github.com/orch/orch/internal/git"
)

// Repo is a git repository. It is safe for concurrent use.
type Repo struct {
	git     *git.Repo
	objects *git.Objects
	trees   treeCache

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
	repo = repo.With(opts.Env...).With(
		"GIT_GRAFT_FILE="+filepath.Join(repo.CommonDir, "orch", "no-grafts"),
		// In git 2.39, core.useReplaceRefs overrides GIT_NO_REPLACE_OBJECTS.
		"GIT_REPLACE_REF_BASE=refs/orch-no-replacements/",
	)
	return &Repo{git: repo, objects: repo.Objects()}, nil
}

// Close ends the git process that reads the repository's objects.
func (r *Repo) Close() error { return r.objects.Close() }

func (r *Repo) readConfig(ctx context.Context) (config git.Config, err error) {
	r.configMu.Lock()
	defer r.configMu.Unlock()
	if r.config == nil {
		r.config, err = r.git.Config(ctx)
	}
	return r.config, err
}
