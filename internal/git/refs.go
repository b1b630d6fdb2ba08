package git

import (
	"context"
	"errors"
	"fmt"
	"strings"
)

// ErrNotFound means that a revision names nothing. Any other failure to look
// one up is a different error.
var ErrNotFound = errors.New("no such revision")

// BranchRef is the full name of a local branch.
func BranchRef(branch string) string { return "refs/heads/" + branch }

// Resolve returns the id of the object that rev names.
func (r *Repo) Resolve(ctx context.Context, rev string) (string, error) {
	id, err := r.Git("rev-parse", "--verify", "--quiet", "--end-of-options", rev).Line(ctx)
	if Exited(err, 1) {
		return "", fmt.Errorf("%s: %w", rev, ErrNotFound)
	}
	return id, err
}

// ResolveCommit returns the id of the commit that rev names.
func (r *Repo) ResolveCommit(ctx context.Context, rev string) (string, error) {
	id, err := r.Resolve(ctx, rev+"^{commit}")
	if errors.Is(err, ErrNotFound) {
		return "", fmt.Errorf("%s: %w", rev, ErrNotFound)
	}
	return id, err
}

// CurrentBranch is the branch that HEAD names, or "" if HEAD is detached.
func (r *Repo) CurrentBranch(ctx context.Context) (string, error) {
	ref, err := r.Git("symbolic-ref", "--quiet", "HEAD").Line(ctx)
	if Exited(err, 1) {
		return "", nil
	}
	return strings.TrimPrefix(ref, "refs/heads/"), err
}

// IsAncestor reports whether descendant holds ancestor in its history.
func (r *Repo) IsAncestor(ctx context.Context, ancestor, descendant string) (bool, error) {
	err := r.Git("merge-base", "--is-ancestor", ancestor, descendant).Run(ctx)
	if Exited(err, 1) {
		return false, nil
	}
	return err == nil, err
}

// Refs maps the full name of each ref under the given prefixes to its id.
func (r *Repo) Refs(ctx context.Context, prefixes ...string) (map[string]string, error) {
	out, err := r.Git(append([]string{"for-each-ref", "--format=%(objectname) %(refname)"}, prefixes...)...).Output(ctx)
	if err != nil {
		return nil, err
	}
	refs := map[string]string{}
	for line := range strings.Lines(string(out)) {
		id, name, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		refs[name] = id
	}
	return refs, nil
}

// RefUpdate sets Ref to New, or deletes it if New is empty. With Old set, it
// does so only if the ref still has that value.
type RefUpdate struct{ Ref, New, Old string }

// lockTimeouts outlast the moments for which git gc locks refs.
var lockTimeouts = []string{"core.filesRefLockTimeout=1000", "reftable.lockTimeout=10000"}

// UpdateRefs applies all updates or none.
func (r *Repo) UpdateRefs(ctx context.Context, reason string, updates ...RefUpdate) error {
	var script strings.Builder
	for _, u := range updates {
		if u.New == "" {
			fmt.Fprintf(&script, "delete %s\x00%s\x00", u.Ref, u.Old)
		} else {
			fmt.Fprintf(&script, "update %s\x00%s\x00%s\x00", u.Ref, u.New, u.Old)
		}
	}
	return r.Git("update-ref", "-m", reason, "-z", "--stdin").Config(lockTimeouts...).Stdin(strings.NewReader(script.String())).Run(ctx)
}
