package forge

import (
	"context"
	"fmt"
	"net/url"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/git/refname"
	"github.com/orch/orch/internal/text"
)

// Branch is a pull request's branch, which others may push to as well.
//
// It is reached by its address, so git's remote-tracking ref stays as the person
// last fetched it. Their `git push --force-with-lease` relies on that.
type Branch struct {
	Name    string
	repo    *git.Repo
	address string
}

// Branch returns the branch with this name where a push to remote goes.
func (f *Forge) Branch(ctx context.Context, remote, name string) (Branch, error) {
	address, err := f.repo.PushURL(ctx, remote)
	return Branch{name, f.repo, address}, err
}

// FetchedRef holds the pull request's branch with this name, as orch last fetched it.
func FetchedRef(name string) string { return refname.Pulls + url.PathEscape(name) }

// Tip asks where the branch is. It is "" if there is none.
func (b Branch) Tip(ctx context.Context) (string, error) {
	return b.repo.RemoteTip(ctx, b.address, refname.Branch(b.Name))
}

// Fetch brings the branch to its [FetchedRef], and returns its tip.
func (b Branch) Fetch(ctx context.Context) (string, error) {
	if err := b.repo.Fetch(ctx, b.address, "+"+refname.Branch(b.Name)+":"+FetchedRef(b.Name)); err != nil {
		return "", err
	}
	return b.repo.Resolve(ctx, FetchedRef(b.Name))
}

// Advance moves the branch from one commit to a descendant of that. It fails if
// the branch is anywhere else, so it neither drops a commit nor brings a dropped one back.
func (b Branch) Advance(ctx context.Context, from, to string) error {
	descends, err := b.repo.IsAncestor(ctx, from, to)
	if err != nil {
		return err
	}
	if !descends {
		return fmt.Errorf("pushing %s to %s would drop %s", text.ShortID(to), b.Name, text.ShortID(from))
	}
	if err := b.repo.Push(ctx, git.Push{Remote: b.address, Updates: []git.RefUpdate{{Ref: refname.Branch(b.Name), Old: from, New: to}}}); err != nil {
		return err
	}
	return b.repo.UpdateRefs(ctx, "orch: push", git.RefUpdate{Ref: FetchedRef(b.Name), New: to})
}

// CheckStacking fails if one pull request cannot have another's branch as its base.
func (f *Forge) CheckStacking() error {
	if f.PushRemote == f.Remote {
		return nil
	}
	return fmt.Errorf("a pull request cannot be stacked on a branch of a fork: push to %s, with `git config branch.%s.pushRemote %[1]s`", f.Remote, f.target)
}

// Into returns the same remotes with another target.
func (f *Forge) Into(target string) *Forge {
	other := *f
	other.target = target
	return &other
}
