package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
)

// Version returns git's version, such as "2.39.5".
func (r *Repo) Version(ctx context.Context) (string, error) {
	out, err := r.command("", words("version")).Line(ctx)
	return strings.TrimPrefix(out, "git version "), err
}

// CheckVersion refuses a git that cannot merge in the object store.
func (r *Repo) CheckVersion(ctx context.Context) error {
	version, err := r.Version(ctx)
	if err != nil {
		return err
	}
	var major, minor int
	if _, err := fmt.Sscanf(version, "%d.%d", &major, &minor); err == nil && (major < 2 || major == 2 && minor < 39) {
		return fmt.Errorf("git %s is too old: install git 2.39 or newer", version)
	}
	return nil
}

// CheckNotMadeBare finds a checkout that git takes for a bare repository. That is
// what `git init` leaves when a hook of a linked worktree runs it.
func (r *Repo) CheckNotMadeBare(ctx context.Context) error {
	if r.Top != "" || filepath.Base(r.GitDir) != ".git" {
		return nil
	}
	if config, _ := r.Config(ctx); r.has("index") && config.Bool("core.bare") {
		return fmt.Errorf("core.bare is set, so git does not see the files in %s: restore it with `git config core.bare false`", filepath.Dir(r.GitDir))
	}
	return nil
}

// CheckCommit proves that commits can be made, by writing one of tree that is
// then discarded.
func (r *Repo) CheckCommit(ctx context.Context, tree string, config Config) error {
	probe := NewCommit{Tree: tree, Message: "orch: can commits be made?", Sign: config.Signs()}
	q := r.Quarantine()
	if err := q.Open(); err != nil {
		return err
	}
	defer q.Close()
	_, err := q.Repo().CommitTree(ctx, probe)
	if !Exited(err, 1) && !Exited(err, 128) {
		return err
	}
	if _, unknown := r.Author(ctx); unknown != nil {
		return unknown
	}
	if probe.Sign {
		return fmt.Errorf("this repository signs its commits, and signing fails: unlock or correct user.signingKey, or turn commit.gpgSign off\n%w", err)
	}
	return err
}

// Author returns the "Name <email>" under which commits are made.
func (r *Repo) Author(ctx context.Context) (string, error) {
	author, err := r.command("", words("var", "GIT_AUTHOR_IDENT")).Line(ctx)
	if cmp.Or(err, r.command("", words("var", "GIT_COMMITTER_IDENT")).Run(ctx)) != nil {
		return "", errors.New("git does not know who you are, so it cannot commit: run `git config --global user.name NAME` and `git config --global user.email EMAIL`")
	}
	return author[:strings.LastIndexByte(author, '>')+1], nil
}
