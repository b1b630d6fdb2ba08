package git

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
)

// Lookup resolves many revisions with one command. The id of one that names
// nothing is "".
func (r *Repo) Lookup(ctx context.Context, revs ...string) ([]string, error) {
	if len(revs) == 0 {
		return nil, nil
	}
	input := strings.NewReader(strings.Join(revs, "\n") + "\n")
	out, err := r.Git("cat-file", "--batch-check=%(objectname)").Stdin(input).Line(ctx)
	if err != nil {
		return nil, err
	}
	ids := strings.Split(out, "\n")
	if len(ids) != len(revs) {
		return nil, fmt.Errorf("git cat-file: %d answers to %d names", len(ids), len(revs))
	}
	for i, id := range ids {
		if strings.Contains(id, " ") { // "NAME missing"
			ids[i] = ""
		}
	}
	return ids, nil
}

// CommitNamed resolves a name as a plan means it, preferring a local branch, or returns "".
func (r *Repo) CommitNamed(ctx context.Context, name string) (string, error) {
	ids, err := r.Lookup(ctx, BranchRef(name), name+"^{commit}")
	return cmp.Or(ids...), err
}

// Holds reports whether tip descends from commit. Either may be gone, and then it does not.
func (r *Repo) Holds(ctx context.Context, tip, commit string) (bool, error) {
	ids, err := r.Lookup(ctx, commit, tip)
	if err != nil || slices.Contains(ids, "") {
		return false, err
	}
	return r.IsAncestor(ctx, ids[0], ids[1])
}

// Oneline returns "ID subject" for each commit that revs select, newest first.
func (r *Repo) Oneline(ctx context.Context, revs ...string) ([]string, error) {
	args := append([]string{"rev-list", "--no-commit-header", "--format=%h %s"}, revs...)
	out, err := r.Git(append(args, "--")...).Line(ctx)
	if out == "" {
		return nil, err
	}
	return strings.Split(out, "\n"), err
}
