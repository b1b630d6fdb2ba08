package phases

import (
	"context"
	"fmt"
	"strings"

	"github.com/orch/orch/internal/attempt"
	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/schedule"
	"github.com/orch/orch/internal/text"
	"github.com/orch/orch/merge"
)

func (d *driver) startMerge(ctx context.Context, effect schedule.MergeBranch) {
	if d.merging[effect] {
		return
	}
	d.merging[effect] = true
	opts := d.mergeOptions(effect)
	d.working.Go(func() {
		fact, err := d.merge(ctx, effect, opts)
		if err != nil {
			d.outcomes <- outcome{merge: effect, err: fmt.Errorf("merge %s: %w", effect.Worker, err)}
			return
		}
		d.outcomes <- outcome{merge: effect, fact: fact}
	})
}

func (d *driver) mergeOptions(effect schedule.MergeBranch) merge.Options {
	w := d.run.Worker(effect.Worker)
	allowed, forbidden := d.run.MergeScope(effect)
	opts := merge.Options{
		Onto: effect.Key.Onto, Commit: effect.Key.Commit, Base: effect.Key.Base, Squash: effect.Key.Squash, Reapply: effect.Key.Reapply,
		AttributesFrom: d.run.Base.Commit, Keep: job.MergedRefs(d.run.ID),
		Scope: &merge.Scope{Allowed: allowed, Forbidden: forbidden},
	}
	if effect.Resolution != "" {
		opts.Tree = d.run.Job(effect.Resolution).Result.Tree
	}
	// A squashed task commit keeps its own message.
	if !opts.Squash || w.Adopted() {
		opts.Message = fmt.Sprintf("Merge %s\n\nOrch-Run: %s\nOrch-Worker: %s\n", d.run.Branch(w), d.run.ID, w.ID)
	}
	return opts
}

// merge runs on its own goroutine.
func (d *driver) merge(ctx context.Context, effect schedule.MergeBranch, opts merge.Options) (schedule.Merged, error) {
	var err error
	if opts.Squash && opts.Message != "" {
		if opts.Message, err = d.squashMessage(ctx, opts); err != nil {
			return schedule.Merged{}, err
		}
	}
	result, err := d.merger.Merge(ctx, opts)
	if err != nil {
		return schedule.Merged{}, err
	}
	merged := schedule.Merged{
		Worker: effect.Worker, Key: effect.Key, ResolvedBy: effect.Resolution,
		Result:     schedule.Snapshot{Commit: result.Kept, Tree: result.Tree},
		Violations: attempt.Violations(result.Violations),
	}
	for _, conflict := range result.Conflicts {
		merged.Conflicts = append(merged.Conflicts, schedule.Conflict{Path: conflict.Path, Kind: conflict.Kind})
	}
	return merged, nil
}

// squashMessage keeps what the squashed commits say, since they will not land:
// the message of an only one, or else the subjects under opts' own.
func (d *driver) squashMessage(ctx context.Context, opts merge.Options) (string, error) {
	messages, err := d.repo.Git("log", "-z", "--reverse", "--no-merges", "--no-show-signature", "--encoding=UTF-8", "--format=%B",
		opts.Commit, "--not", opts.Base, opts.Onto, "--").Fields(ctx)
	if err != nil || len(messages) == 0 {
		return opts.Message, err
	}
	subject, trailers, _ := strings.Cut(opts.Message, "\n\n")
	message := messages[0]
	if len(messages) > 1 {
		message = subject + "\n\n"
		for _, squashed := range messages {
			message += "- " + text.FirstLine(squashed) + "\n"
		}
	}
	args := []string{"interpret-trailers", "--no-divider", "--if-exists=addIfDifferent", "--if-missing=add"}
	for line := range strings.Lines(trailers) {
		args = append(args, "--trailer="+strings.TrimSpace(line))
	}
	return d.repo.Git(args...).Stdin(strings.NewReader(message)).Line(ctx)
}
