package git

import (
	"context"
	"fmt"
	"strings"
)

// LineEdit says that Removed lines of one file, from line Old on, became Added
// lines of another, from line New on. Lines count from 0.
type LineEdit struct{ Old, Removed, New, Added int }

// LineEdits compares two blobs as text, in the way that a merge does.
func (r *Repo) LineEdits(ctx context.Context, from, to string) ([]LineEdit, error) {
	var patch strings.Builder
	// Without a line of context, git would place some edits elsewhere.
	flags := words("--text", "--no-color", "--histogram", "--no-indent-heuristic", "--unified=1")
	if err := r.diff("diff", flags, words(from, to)).Stream(ctx, &patch); err != nil {
		return nil, err
	}
	var edits []LineEdit
	var next LineEdit
	endEdit := func() {
		if next.Removed+next.Added > 0 {
			edits = append(edits, next)
		}
		next = LineEdit{Old: next.Old + next.Removed, New: next.New + next.Added}
	}
	inHunk := false
	for line := range strings.Lines(patch.String()) {
		switch {
		case line[0] == '@':
			endEdit()
			var start int
			if _, err := fmt.Sscanf(line, "@@ -%d", &start); err != nil {
				return nil, fmt.Errorf("read git's diff at %q: %w", line, err)
			}
			skipped := max(start-1, 0) - next.Old
			next.Old, next.New, inHunk = next.Old+skipped, next.New+skipped, true
		case !inHunk:
		case line[0] == '-':
			next.Removed++
		case line[0] == '+':
			next.Added++
		case line[0] == ' ':
			endEdit()
			next.Old, next.New = next.Old+1, next.New+1
		}
	}
	endEdit()
	return edits, nil
}
