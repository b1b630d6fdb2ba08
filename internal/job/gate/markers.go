package gate

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/text"
)

// OurMarker matches the first or last line of a conflict that orch made. Its
// label is a commit id, which tells it from a document about conflicts.
const OurMarker = `^(<{7,}|>{7,}) [0-9a-f]{40}`

var (
	ourMarkers = text.Pattern("(?m)" + OurMarker)
	anyMarkers = text.Pattern(`(?m)^(<{7,}|={7,}|>{7,})( |\r?$)`)
)

// leftMarkers refuses work that still holds a conflict it was given.
func leftMarkers(ctx context.Context, s Subject) (string, error) {
	if s.Result.Commit == "" || s.Job.Kind == job.Work && s.Job.Carry.Commit == "" {
		return "", nil
	}
	marked, err := s.Repo.Grep(ctx, s.Result.Commit, OurMarker, slices.Concat(s.Job.Conflicted, s.Result.Paths()))
	if err == nil && len(marked) == 0 {
		marked, err = s.halfCleaned(ctx)
	}
	if len(marked) == 0 {
		return "", err
	}
	return "left conflict markers in " + text.Paths(marked, 10), nil
}

// halfCleaned returns the conflicted files that have more lines shaped like a
// marker than their two sides had: a divider left behind, or a changed label.
func (s Subject) halfCleaned(ctx context.Context) ([]string, error) {
	objects := s.Repo.Objects()
	defer objects.Close()
	var marked []string
	for _, path := range s.Job.Conflicted {
		before, beforeErr := objects.Read(ctx, cmp.Or(s.Given, s.Job.Start)+":"+path)
		after, afterErr := objects.Read(ctx, s.Result.Commit+":"+path)
		if err := cmp.Or(beforeErr, afterErr); errors.Is(err, git.ErrNotFound) {
			continue
		} else if err != nil {
			return nil, err
		}
		conflicts := len(ourMarkers().FindAllStringIndex(before.Data, -1)) / 2
		own := len(anyMarkers().FindAllStringIndex(before.Data, -1)) - 3*conflicts
		if conflicts > 0 && len(anyMarkers().FindAllStringIndex(after.Data, -1)) > own {
			marked = append(marked, path)
		}
	}
	return marked, nil
}
