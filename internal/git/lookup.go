package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/orch/orch/internal/git/refname"
)

// ErrNotFound means that a revision names nothing. Any other failure to look
// one up is a different error.
var ErrNotFound = errors.New("no such revision")

// Resolve returns the id of the object that rev names.
func (r *Repo) Resolve(ctx context.Context, rev string) (string, error) {
	id, err := r.command("resolve "+rev, words("rev-parse", "--verify", "--quiet", "--end-of-options", rev)).Line(ctx)
	if Exited(err, 1) {
		return "", fmt.Errorf("%s: %w", strings.TrimSuffix(rev, "^{commit}"), ErrNotFound)
	}
	return id, err
}

// ResolveCommit returns the id of the commit that rev names.
func (r *Repo) ResolveCommit(ctx context.Context, rev string) (string, error) {
	return r.Resolve(ctx, rev+"^{commit}")
}

// Lookup resolves many revisions with one command. The id of one that names
// nothing is "".
func (r *Repo) Lookup(ctx context.Context, revs ...string) ([]string, error) {
	return r.describe(ctx, "%(objectname)", revs)
}

// Sizes returns the size in bytes of each object, all of which must exist.
func (r *Repo) Sizes(ctx context.Context, ids ...string) ([]int64, error) {
	answers, err := r.describe(ctx, "%(objectsize)", ids)
	sizes := make([]int64, len(answers))
	for i, answer := range answers {
		if sizes[i], err = strconv.ParseInt(answer, 10, 64); err != nil {
			return nil, fmt.Errorf("%s: %w", ids[i], ErrNotFound)
		}
	}
	return sizes, err
}

// describe returns one field of each object, or "" if it is missing.
func (r *Repo) describe(ctx context.Context, field string, revs []string) ([]string, error) {
	if len(revs) == 0 {
		return nil, nil
	}
	answers, err := r.command("look up objects", words("cat-file", "--buffer", "--batch-check="+field)).feed(revs, "\n").lines(ctx)
	if err != nil {
		return nil, err
	}
	if len(answers) != len(revs) {
		return nil, fmt.Errorf("git cat-file: %d answers to %d names", len(answers), len(revs))
	}
	for i, answer := range answers {
		if strings.Contains(answer, " ") { // "NAME missing"
			answers[i] = ""
		}
	}
	return answers, nil
}

// CommitNamed resolves a name as a plan means it, preferring a local branch, or returns "".
func (r *Repo) CommitNamed(ctx context.Context, name string) (string, error) {
	ids, err := r.Lookup(ctx, refname.Branch(name), name+"^{commit}")
	return cmp.Or(ids...), err
}

// Exist reports whether each of revs names an object.
func (r *Repo) Exist(ctx context.Context, revs ...string) (bool, error) {
	ids, err := r.Lookup(ctx, revs...)
	return err == nil && !slices.Contains(ids, ""), err
}
