package pulls

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strconv"

	"github.com/orch/orch/internal/forge"
	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/run/schedule"
	"github.com/orch/orch/internal/run/store"
)

// partOn returns the part of run's stack that is on branch, or the zero Part. run may be nil.
func partOn(run *store.Run, branch string) schedule.Part {
	if run == nil {
		return schedule.Part{}
	}
	for _, part := range run.Stack {
		if run.ProposalBranch(part.Worker) == branch {
			return part
		}
	}
	return schedule.Part{}
}

// readPart returns how the pull request of a worker's part stands. It is zero if orch has opened none.
func (p *pull) readPart(ctx context.Context, worker string) (forge.Activity, error) {
	url := p.origin.StackURLs[worker]
	if url == "" {
		return forge.Activity{}, nil
	}
	number, err := strconv.Atoi(path.Base(url))
	if err != nil {
		return forge.Activity{}, fmt.Errorf("find the number of the pull request %s: %w", url, err)
	}
	return p.host.Read(ctx, number)
}

// stackIsMerged reports whether each part has been merged into the target itself.
func (p *pull) stackIsMerged(ctx context.Context) (bool, error) {
	for _, part := range p.origin.Stack {
		seen, err := p.readPart(ctx, part.Worker)
		if seen.State != forge.Merged || seen.Base != p.origin.Plan.Target {
			return false, err
		}
	}
	return true, nil
}

// standIn returns a commit with the tree of r.Base that also descends from the part beneath, or "" if
// none is needed. Once that part is squashed or rebased into the base, git takes its
// lines for additions of both sides, and a merge would bring back those that either has changed.
func (p *pull) standIn(ctx context.Context, r round) (string, error) {
	on := partOn(p.origin, p.Branch).On
	if on == "" || r.Base == "" {
		return "", nil
	}
	beneath, err := p.readPart(ctx, on)
	if beneath.State != forge.Merged {
		return "", err
	}
	inBase, err := p.repo.Holds(ctx, r.Base, beneath.MergeCommit)
	if err != nil {
		return "", err
	}
	inHead, err := p.repo.Holds(ctx, r.Head, beneath.MergeCommit)
	if err != nil {
		return "", err
	}
	if !inBase || inHead {
		return "", nil
	}
	// Its last head has not been fetched if others have pushed that.
	pushed := p.origin.Stack[slices.IndexFunc(p.origin.Stack, func(part schedule.Part) bool { return part.Worker == on })].Head.Commit
	heads, err := p.repo.Lookup(ctx, beneath.Head+"^{commit}", pushed+"^{commit}")
	if cmp.Or(heads...) == "" {
		return "", err
	}
	return p.repo.CommitTree(ctx, git.NewCommit{Tree: r.Base + "^{tree}", Parents: []string{r.Base, cmp.Or(heads...)}, Message: "Join " + beneath.URL + "\n"})
}
