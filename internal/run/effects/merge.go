package effects

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/git/commitmsg"
	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/job/gate"
	"github.com/orch/orch/internal/run/schedule"
	"github.com/orch/orch/internal/text"
	"github.com/orch/orch/merge"
)

func (w *world) mergeBranch(effect schedule.MergeBranch) task {
	opts, regenerated := w.mergeOptions(effect), w.Run.Regenerated(effect)
	return func() (schedule.Fact, error) {
		merged, err := w.merge(w.lasting, effect, opts)
		if err != nil {
			return nil, fmt.Errorf("merge %s: %w", effect.Worker, err)
		}
		merged.Settled = append(merged.Settled, regenerated...)
		return merged, nil
	}
}

func (w *world) mergeOptions(effect schedule.MergeBranch) merge.Options {
	t := w.Run.Task(effect.Worker)
	opts := merge.Options{
		Onto: effect.Key.Onto, Commit: effect.Key.Commit, Base: effect.Key.Base, Squash: effect.Key.Squash, Reapply: effect.Key.Reapply, Rebase: effect.Key.Rebase,
		AttributesFrom: w.Run.Base.Commit, Keep: job.MergedRefs(w.Run.ID),
		Settle: merge.Method(effect.Key.Rung), Leave: w.Run.LeftToRegenerate(effect),
	}
	// A replay goes through the gates next, whose refusal tells the agent what is out of scope.
	if !effect.Key.Replay {
		allowed, forbidden := w.Run.MergeScope(effect)
		opts.Scope = &merge.Scope{Allowed: allowed, Forbidden: forbidden}
	}
	if effect.Resolution != "" {
		opts.Tree = w.Run.Job(effect.Resolution).Result.Tree
	}
	// A squashed task commit keeps its own message.
	if !opts.Squash || t.ByHand(opts.Commit) {
		opts.Message = fmt.Sprintf("Merge branch '%s'\n\nOrch-Run: %s\nOrch-Worker: %s\n", w.Run.Branch(t), w.Run.ID, t.ID)
	}
	return opts
}

func (w *world) merge(ctx context.Context, effect schedule.MergeBranch, opts merge.Options) (schedule.Merged, error) {
	var err error
	if opts.Squash && opts.Message != "" {
		if opts.Message, err = w.squashMessage(ctx, opts); err != nil {
			return schedule.Merged{}, err
		}
	}
	result, err := w.merger.Merge(ctx, opts)
	if err != nil {
		return schedule.Merged{}, err
	}
	merged := schedule.Merged{
		Worker: effect.Worker, Key: effect.Key, ResolvedBy: effect.Resolution,
		Result:     schedule.Snapshot{Commit: result.Kept, Tree: result.Tree},
		Violations: gate.Violations(result.Violations),
	}
	for _, conflict := range result.Conflicts {
		merged.Conflicts = append(merged.Conflicts, schedule.Conflict{Path: conflict.Path, Kind: conflict.Kind})
	}
	for _, hunk := range result.Settled {
		merged.Settled = append(merged.Settled, schedule.Hunk{Path: hunk.Path, Rung: schedule.Rung(hunk.Method), Line: hunk.Line, Text: abridge(hunk.Diff)})
	}
	return merged, nil
}

// abridge keeps the two ends of a long diff for the journal. It cuts no line,
// which could leave half a secret unmasked.
func abridge(diff []string) string {
	const eachEnd, longest = 20, 500
	if left := len(diff) - 2*eachEnd; left > 1 {
		diff = slices.Concat(diff[:eachEnd], []string{"… " + text.Count(left, "more line")}, diff[eachEnd+left:])
	}
	shown := slices.Clone(diff)
	for i, line := range shown {
		if len(line) > longest {
			shown[i] = line[:1] + "… a line of " + text.Bytes(int64(len(line)-1))
		}
	}
	return strings.Join(shown, "\n")
}

// squashMessage keeps what the squashed commits say, since they will not land, and the trailers of opts' own.
func (w *world) squashMessage(ctx context.Context, opts merge.Options) (string, error) {
	log, err := w.Repo.Log(ctx, git.Walk{From: []string{opts.Commit}, Not: []string{opts.Base, opts.Onto}, NoMerges: true, OldestFirst: true})
	own, squashed := commitmsg.Parse(opts.Message), commitmsg.Squash(text.Each(log, func(c git.LogEntry) string { return c.Message }))
	squashed.Subject = cmp.Or(squashed.Subject, own.Subject)
	return squashed.Without("Orch-").WithOwn(own.Trailers...).String(), err
}
