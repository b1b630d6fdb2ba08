package local

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"slices"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/text"
)

// ourMarker matches the first or last line of a conflict that orch made. Its
// label is a commit id, which tells it from a document about conflicts.
const ourMarker = `^(<{7,}|>{7,}) [0-9a-f]{40}`

// refuseMarkers fails work that still holds a conflict it was given.
func (a *attempt) refuseMarkers(ctx context.Context) error {
	if a.job.Kind == job.Work && a.job.Carry.Commit == "" {
		return nil
	}
	paths := slices.Clone(a.job.Conflicted)
	for _, file := range a.result.Files {
		paths = append(paths, file.Path)
	}
	marked, err := a.repo.Grep(ctx, a.result.Commit, ourMarker, paths)
	if err != nil {
		return err
	}
	for i, path := range marked {
		marked[i] = text.Path(path)
	}
	if len(marked) == 0 {
		if marked, err = a.halfCleaned(ctx); err != nil {
			return err
		}
	}
	if len(marked) > 0 {
		a.fail(job.ReasonConflict, "left conflict markers in %s", text.List(marked, 10))
	}
	return nil
}

// halfCleaned returns the conflicted files that have more lines shaped like a
// marker than their two sides had: a divider left behind, or a changed label.
func (a *attempt) halfCleaned(ctx context.Context) ([]string, error) {
	if len(a.job.Conflicted) == 0 {
		return nil, nil
	}
	objects := a.repo.Objects()
	defer objects.Close()
	shaped, ours := regexp.MustCompile(`(?m)^(<{7,}|={7,}|>{7,})( |\r?$)`), regexp.MustCompile("(?m)"+ourMarker)
	var marked []string
	for _, path := range a.job.Conflicted {
		before, beforeErr := objects.Read(ctx, a.given+":"+path)
		after, afterErr := objects.Read(ctx, a.result.Commit+":"+path)
		if err := cmp.Or(beforeErr, afterErr); errors.Is(err, git.ErrNotFound) {
			continue
		} else if err != nil {
			return nil, err
		}
		conflicts := len(ours.FindAllStringIndex(before.Data, -1)) / 2
		own := len(shaped.FindAllStringIndex(before.Data, -1)) - 3*conflicts
		if conflicts > 0 && len(shaped.FindAllStringIndex(after.Data, -1)) > own {
			marked = append(marked, text.Path(path))
		}
	}
	return marked, nil
}

// requireRuling fails an adjudicator that neither wrote nor said anything. A
// conflict over a binary or a deleted file has no markers to give that away.
func (a *attempt) requireRuling(context.Context) error {
	if a.result.Signal == noSignal && len(a.result.Files) == 0 {
		a.fail(job.ReasonAgent, "changed nothing and gave no ruling")
	}
	return nil
}
