package git

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Repo is a repository as seen from one of its work trees, or from its git
// directory if it is bare. It is safe for concurrent use.
type Repo struct {
	Top       string // root of the work tree; empty where there is none
	GitDir    string
	CommonDir string // shared by all worktrees

	dir       string
	env       []string
	config    []string // key=value
	sheltered bool
	locks     []*os.File
}

// Open finds the repository that holds dir. It ignores GIT_DIR and its kin,
// so it finds the same one when orch is started from a git hook.
func Open(ctx context.Context, dir string) (*Repo, error) {
	r := At(dir)
	out, err := r.command("find the repository", words("rev-parse", "--path-format=absolute", "--git-dir", "--git-common-dir", "--is-inside-work-tree", "--show-cdup")).Line(ctx)
	if gitErr, ok := errors.AsType[*Error](err); ok && strings.Contains(gitErr.Stderr, "not a git repository") {
		return nil, errors.New("not in a git repository: change into one, or make one with `git init`")
	} else if err != nil {
		return nil, err
	}
	lines := strings.Split(out, "\n")
	if len(lines) < 3 || !filepath.IsAbs(lines[0]) {
		return nil, errors.New("git is too old: install git 2.39 or newer")
	}
	r.GitDir, r.CommonDir, r.dir = lines[0], lines[1], lines[0]
	if lines[2] == "true" {
		top, err := filepath.Abs(dir)
		if err == nil {
			top, err = filepath.EvalSymlinks(top)
		}
		if err != nil {
			return nil, fmt.Errorf("resolve %s: %w", dir, err)
		}
		r.Top = filepath.Join(top, lines[3])
		r.dir = r.Top
	}
	return r, nil
}

// At runs git in dir without looking for a repository first. Top, GitDir and
// CommonDir stay empty.
func At(dir string) *Repo {
	return &Repo{dir: dir, env: append(Environ(),
		"GIT_NO_REPLACE_OBJECTS=1",
		"GIT_TERMINAL_PROMPT=0",
		"LANGUAGE=C", // untranslated messages, without changing the locale of hooks
	)}
}

// With returns a copy of r whose commands also get the given KEY=VALUE pairs.
func (r *Repo) With(env ...string) *Repo {
	with := *r
	with.env = slices.Concat(r.env, env)
	return &with
}

// WithConfig returns a copy of r whose commands also get the given key=value settings.
func (r *Repo) WithConfig(pairs ...string) *Repo {
	with := *r
	with.config = slices.Concat(r.config, pairs)
	return &with
}

// WithIndex returns a copy of r whose commands take the file at path for the index.
func (r *Repo) WithIndex(path string) *Repo { return r.With("GIT_INDEX_FILE=" + path) }

// Sheltered returns a copy of r whose commands are never cut short, by their
// context or by a signal to orch's process group. They inherit locks, which
// therefore stay held until they have finished, even if orch dies first.
func (r *Repo) Sheltered(locks ...*os.File) *Repo {
	with := *r
	with.sheltered, with.locks = true, locks
	return &with
}

// In returns a copy of r whose commands run in dir.
func (r *Repo) In(dir string) *Repo {
	in := *r
	in.dir = dir
	return &in
}

// Dir is the directory in which r's commands run.
func (r *Repo) Dir() string { return r.dir }

// repositoryVariables point git at one repository or index. Git exports them
// to hooks, and a child that inherits them works on the wrong one.
var repositoryVariables = []string{
	"GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_COMMON_DIR", "GIT_CONFIG", "GIT_CONFIG_PARAMETERS",
	"GIT_DIR", "GIT_GRAFT_FILE", "GIT_IMPLICIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_NAMESPACE",
	"GIT_OBJECT_DIRECTORY", "GIT_PREFIX", "GIT_QUARANTINE_PATH", "GIT_REPLACE_REF_BASE",
	"GIT_SHALLOW_FILE", "GIT_WORK_TREE",
}

// Environ is the process's environment less git's repository variables.
func Environ() []string {
	return slices.DeleteFunc(os.Environ(), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return slices.Contains(repositoryVariables, name)
	})
}
