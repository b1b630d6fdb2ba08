package effects

import (
	"context"
	"errors"
	"path"
	"slices"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/git/commitmsg"
	"github.com/orch/orch/internal/git/refname"
	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/run/report"
	"github.com/orch/orch/internal/run/schedule"
	"github.com/orch/orch/internal/scope"
	"github.com/orch/orch/merge"
)

func (w *world) moveTarget(ctx context.Context, move schedule.MoveTarget) (schedule.MoveEnded, error) {
	err := w.merger.Land(ctx, merge.LandOptions{Branch: w.Run.Plan.Target, From: move.From, To: move.To})
	if obstructed, ok := errors.AsType[*merge.ObstructedError](err); ok {
		return schedule.MoveEnded{Tip: move.From, Obstacle: obstructed.Error()}, nil
	}
	if moved, ok := errors.AsType[*merge.MovedError](err); ok {
		// After a crash, the target may have landed and gone further.
		arrived, err := w.Repo.IsAncestor(ctx, move.To, moved.Tip)
		return schedule.MoveEnded{Tip: moved.Tip, Arrived: arrived}, err
	}
	if errors.Is(err, git.ErrNotFound) {
		if found, lookErr := w.inspectLanding(ctx); lookErr == nil && found.Tip == "" {
			return schedule.MoveEnded{}, nil
		}
	}
	return schedule.MoveEnded{Tip: move.To, Arrived: true}, err
}

func (w *world) inspectLanding(ctx context.Context) (schedule.LandingInspected, error) {
	target := w.Run.Plan.Target
	ids, err := w.Repo.Lookup(ctx, refname.Branch(target))
	if err != nil {
		return schedule.LandingInspected{}, err
	}
	return schedule.LandingInspected{Begun: w.merger.Landing(target), Tip: ids[0]}, nil
}

func (w *world) findOutputs(ctx context.Context, commit string) (schedule.OutputsFound, error) {
	found := schedule.OutputsFound{Commit: commit}
	paths, err := w.Repo.Files(ctx, commit)
	if err != nil {
		return found, err
	}
	for _, output := range w.Run.Plan.RequiredOutputs {
		pattern, err := scope.Compile(output)
		if err != nil {
			return found, err
		}
		if !slices.ContainsFunc(paths, pattern.Match) {
			found.Missing = append(found.Missing, output)
		}
	}
	return found, nil
}

// commitReport puts the merge report at merge.output_artifacts, in a commit that touches nothing else.
func (w *world) commitReport(ctx context.Context, on string) (schedule.ReportCommitted, error) {
	content, err := report.PublicReport(w.Run.Run)
	if err != nil {
		return schedule.ReportCommitted{}, err
	}
	var with schedule.Snapshot
	with.Commit, err = w.Repo.WriteKept(ctx, job.MergedRefs(w.Run.ID), func(repo *git.Repo) (string, error) {
		file, err := repo.WriteFile(ctx, "the merge report", []byte(content))
		if err != nil {
			return "", err
		}
		var edits []git.Entry
		for _, name := range w.Run.Plan.Merge.OutputArtifacts {
			file.Path = path.Clean("/" + name)[1:]
			edits = append(edits, file)
		}
		if with.Tree, err = repo.EditTree(ctx, on, edits); err != nil {
			return "", err
		}
		subject := "Add the merge report"
		if recent, _ := repo.RecentSubjects(ctx, on); commitmsg.Conventional(recent) {
			subject = commitmsg.WithPrefix("docs", subject)
		}
		signOff, err := repo.SignOff(ctx, on)
		if err != nil {
			return "", err
		}
		return repo.CommitTree(ctx, git.NewCommit{
			Tree: with.Tree, Parents: []string{on}, Sign: w.Config.Signs(),
			Message: subject + "\n\nOrch-Run: " + w.Run.ID + "\n" + signOff,
		})
	})
	return schedule.ReportCommitted{On: on, Result: with}, err
}
