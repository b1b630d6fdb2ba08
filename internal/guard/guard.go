// Package guard holds branches to their scopes outside a run: on request, with
// [Check], and whenever git moves a protected branch, with [RunHook].
package guard

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/git/refname"
	"github.com/orch/orch/internal/run/store"
	"github.com/orch/orch/merge"
)

// guard is one look at a repository. It remembers what it has read.
type guard struct {
	repo    *git.Repo
	objects *git.Objects
	gates   *merge.Repo
	store   store.Store

	branches      map[string]branch // by full name
	current       branch            // zero if HEAD is detached or unborn
	defaultBranch branch            // zero if there is none

	rules    map[string]*rules     // by commit
	runs     map[string]*store.Run // by id
	journals map[string][]byte     // by run id
	reflogs  map[string][]position // by full name
}

// branch is a local or remote-tracking branch.
type branch struct {
	ref, tip string
	upstream string // full name
}

// name is the branch's name without its remote.
func (b branch) name() string {
	if rest, ok := strings.CutPrefix(b.ref, refname.Remotes); ok {
		_, name, _ := strings.Cut(rest, "/")
		return name
	}
	return refname.Short(b.ref)
}

// label is the branch as a person types it.
func (b branch) label() string {
	return strings.TrimPrefix(refname.Short(b.ref), refname.Remotes)
}

func (b branch) isLocal() bool { return refname.IsBranch(b.ref) }

// open reads the repository's branches. env tells git where to find objects
// that are not in the repository, or not yet.
func open(ctx context.Context, repo *git.Repo, env ...string) (*guard, error) {
	repo = repo.With(env...)
	g := &guard{
		repo: repo, objects: repo.Objects(), gates: merge.Of(repo), store: store.Of(repo), branches: map[string]branch{},
		rules: map[string]*rules{}, runs: map[string]*store.Run{}, journals: map[string][]byte{}, reflogs: map[string][]position{},
	}
	return g, g.readBranches(ctx)
}

func (g *guard) close() { _, _ = g.objects.Close(), g.gates.Close() }

func (g *guard) readBranches(ctx context.Context) error {
	branches, err := g.repo.Branches(ctx)
	if err != nil {
		return err
	}
	var originHead string
	for _, b := range branches {
		if b.Ref == refname.Remote("origin", "HEAD") {
			originHead = b.Target
		} else if b.Target == "" {
			g.branches[b.Ref] = branch{ref: b.Ref, tip: b.Tip, upstream: b.Upstream}
		}
		if b.Current {
			g.current = g.branches[b.Ref]
		}
	}
	names, err := g.defaultNames(ctx, originHead)
	for _, name := range names {
		g.defaultBranch = cmp.Or(g.defaultBranch, g.named(name))
	}
	return err
}

// defaultNames lists what the default branch may be called, the likeliest first.
func (g *guard) defaultNames(ctx context.Context, originHead string) ([]string, error) {
	if b, ok := g.branches[originHead]; ok {
		return []string{b.name()}, nil
	}
	config, err := g.repo.Config(ctx)
	names := []string{config["init.defaultbranch"], "main", "master"}
	if err == nil && config.Bool("core.bare") {
		// From a worktree beside a bare repository, too, the bare HEAD counts.
		var head string
		head, err = g.repo.With("GIT_DIR=" + g.repo.CommonDir).CurrentBranch(ctx)
		names = slices.Insert(names, 0, head)
	}
	return names, err
}

// local returns the local branch of that name, or the zero branch.
func (g *guard) local(name string) branch { return g.branches[refname.Branch(name)] }

// named returns the local branch of that name, or else origin's.
func (g *guard) named(name string) branch {
	return cmp.Or(g.local(name), g.branches[refname.Remote("origin", name)])
}

// find returns the branch that a person means by rev, or the zero branch.
func (g *guard) find(rev string) branch {
	if rev == "HEAD" || rev == "@" {
		return g.current
	}
	return cmp.Or(g.branches[rev], g.branches[refname.All+rev], g.branches[refname.Branches+rev], g.branches[refname.Remotes+rev])
}

// revision is find for any revision. What is no branch has rev as its ref.
func (g *guard) revision(ctx context.Context, rev string) (branch, error) {
	if b := g.find(rev); b.ref != "" {
		return b, nil
	}
	commit, err := g.objects.Commit(ctx, rev)
	if !errors.Is(err, git.ErrNotFound) {
		return branch{ref: rev, tip: commit.ID}, err
	}
	if b := g.named(rev); b.ref != "" {
		return b, nil
	}
	return branch{}, fmt.Errorf("%w: check the name, or fetch it (in GitHub Actions, check out with `fetch-depth: 0`)", err)
}

// upstreamOf returns the remote-tracking branch that b follows, or the zero branch.
func (g *guard) upstreamOf(b branch) branch {
	if up, ok := g.branches[b.upstream]; ok && !up.isLocal() {
		return up
	}
	return g.branches[refname.Remote("origin", b.name())]
}

func (g *guard) sortedBranches() []branch {
	return slices.SortedFunc(maps.Values(g.branches), func(a, b branch) int { return strings.Compare(a.ref, b.ref) })
}

// DefaultBranch returns the name of the repository's default branch, or "" if it cannot tell.
func DefaultBranch(ctx context.Context, repo *git.Repo) (string, error) {
	g, err := open(ctx, repo)
	if err != nil {
		return "", err
	}
	defer g.close()
	return g.defaultBranch.name(), nil
}
