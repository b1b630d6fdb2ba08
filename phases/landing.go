package phases

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/orch/orch/archetypes"
	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/report"
	"github.com/orch/orch/internal/schedule"
	"github.com/orch/orch/internal/scope"
	"github.com/orch/orch/merge"
)

// land brings head, which has passed everything, to the target.
func (d *driver) land(ctx context.Context, head schedule.Snapshot) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	// A person may have fixed a worker meanwhile; then head is not the last word.
	known := d.facts
	if err := d.adoptBranches(ctx); err != nil || d.facts != known {
		return err
	}
	if err := d.noteMovedBranches(ctx); err != nil {
		return err
	}
	d.noteChangedSettings(ctx)
	missing, err := d.missingOutputs(ctx, head.Commit)
	if err != nil {
		return err
	}
	if len(missing) > 0 {
		d.record(d.run.LacksOutputs(missing))
		return nil
	}

	landing := schedule.Landing{From: d.run.Base.Commit, To: head, Validated: head.Tree}
	accepted, _ := d.run.Accepted()
	for _, w := range accepted {
		landing.Workers = append(landing.Workers, w.ID)
	}
	d.noteOutdatedSynthesis(accepted)
	if d.proposes() && head.Tree == d.run.Base.Tree {
		landing.To = d.run.Base // nothing is left to propose, as when the pull request has been merged
	} else if len(accepted) > 0 {
		if landing.To, err = d.commitMergeReport(ctx, head); err != nil {
			return err
		}
		if d.proposes() {
			return d.propose(ctx, landing.To.Commit)
		}
	}
	d.record(landing)
	if d.sync(); d.broke != nil {
		return d.broke
	}
	ctx = context.WithoutCancel(ctx)
	if err = d.finishLanding(ctx); err != nil {
		d.withdrawLanding(ctx)
	}
	return err
}

// withdrawLanding gives up the announced landing if it has changed nothing, so
// that what the person says next, or changes in the plan, still counts.
func (d *driver) withdrawLanding(ctx context.Context) {
	if d.run.Landing == nil || d.merger.Landing(d.stored.Target) {
		return
	}
	if ids, err := d.repo.Lookup(ctx, git.BranchRef(d.stored.Target)); err == nil && (ids[0] == d.run.Landing.From || ids[0] == "") {
		d.record(schedule.Withdrawn{})
	}
}

// finishLanding carries out the landing that the journal announces.
func (d *driver) finishLanding(ctx context.Context) error {
	landing := *d.run.Landing
	var err error
	if landing.From != landing.To.Commit {
		err = d.merger.Land(ctx, merge.LandOptions{Branch: d.stored.Target, From: landing.From, To: landing.To.Commit})
	}
	if obstructed, ok := errors.AsType[*merge.ObstructedError](err); ok {
		d.record(schedule.Halted{Status: schedule.StatusWaiting, Detail: fmt.Sprintf("%v; then run `orch land`", obstructed)})
		return nil
	}
	if errors.Is(err, git.ErrNotFound) {
		if ids, _ := d.repo.Lookup(ctx, git.BranchRef(d.stored.Target)); slices.Contains(ids, "") {
			return d.followTarget(ctx, "")
		}
	}
	if moved, ok := errors.AsType[*merge.MovedError](err); ok {
		// After a crash, the target may have landed and gone further.
		landed, err := d.repo.IsAncestor(ctx, landing.To.Commit, moved.Tip)
		if err != nil {
			return err
		}
		if !landed {
			return d.followTarget(ctx, moved.Tip)
		}
	} else if err != nil {
		return err
	}
	d.record(schedule.Landed{Landing: landing})
	return nil
}

// noteOutdatedSynthesis names the synthesizers that landed before builders that
// land now. They are not run again unasked: many add to a file each time.
func (d *driver) noteOutdatedSynthesis(accepted []*schedule.Worker) {
	if len(accepted) == 0 || accepted[0].Spec.Archetype != archetypes.Builder {
		return
	}
	for _, w := range d.run.Workers {
		if w.Landed && w.Spec.Archetype == archetypes.Synthesizer {
			d.note(w.ID + " landed earlier and has not seen the work that lands now; a change to its goal or command runs it again")
		}
	}
}

func (d *driver) missingOutputs(ctx context.Context, commit string) ([]string, error) {
	if len(d.stored.RequiredOutputs) == 0 {
		return nil, nil
	}
	paths, err := d.repo.Git("ls-tree", "-r", "-z", "--name-only", commit).Fields(ctx)
	if err != nil {
		return nil, err
	}
	var missing []string
	for _, output := range d.stored.RequiredOutputs {
		pattern, err := scope.Compile(output)
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(paths, pattern.Match) {
			missing = append(missing, output)
		}
	}
	return missing, nil
}

// commitMergeReport puts the merge report at merge.output_artifacts, in a commit
// that touches nothing else.
func (d *driver) commitMergeReport(ctx context.Context, head schedule.Snapshot) (schedule.Snapshot, error) {
	if len(d.stored.Merge.OutputArtifacts) == 0 {
		return head, nil
	}
	content, err := report.PublicReport(d.run.Run)
	if err != nil {
		return head, err
	}
	var with schedule.Snapshot
	with.Commit, err = d.repo.WriteKept(ctx, job.MergedRefs(d.run.ID), func(repo *git.Repo) (string, error) {
		blob, err := repo.Git("hash-object", "-w", "--stdin").Stdin(strings.NewReader(content)).Line(ctx)
		if err != nil {
			return "", err
		}
		var edits []git.TreeEdit
		for _, name := range d.stored.Merge.OutputArtifacts {
			edits = append(edits, git.TreeEdit{Path: path.Clean("/" + name)[1:], Mode: "100644", ID: blob})
		}
		if with.Tree, err = repo.EditTree(ctx, head.Commit, edits); err != nil {
			return "", err
		}
		return repo.CommitTree(ctx, git.NewCommit{
			Tree: with.Tree, Parents: []string{head.Commit}, Sign: d.config.Signs(),
			Message: "Add the merge report\n\nOrch-Run: " + d.run.ID + "\n",
		})
	})
	return with, err
}
