package worktree

import (
	"context"
	"fmt"

	"github.com/orch/orch/internal/git"
)

// change is one line of a raw diff. A mode of 0 means that the path is absent.
type change struct {
	path             string
	oldMode, newMode uint32
	newID            string
	unmerged         bool
}

// applyChanges returns index with the new side of each change.
func (s *slot) applyChanges(ctx context.Context, index *git.Index, changes []change) (*git.Index, error) {
	var paths, info []string
	for _, c := range changes {
		paths, info = append(paths, c.path), append(info, fmt.Sprintf("%o %s\t%s", c.newMode, c.newID, c.path))
	}
	return s.edit(ctx, index, paths, s.git("update-index", "-z", "--index-info").Stdin(nulList(info)))
}

func (s *slot) diffTrees(ctx context.Context, from, to string) ([]change, error) {
	// Without an index to read, diff-tree costs what the difference does.
	return readChanges(ctx, s.git("diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none", from, to).
		Env("GIT_INDEX_FILE="+s.gitPath("no-index")))
}

func readChanges(ctx context.Context, diff *git.Command) ([]change, error) {
	fields, err := diff.Fields(ctx)
	if err != nil {
		return nil, err
	}
	var changes []change
	for ; len(fields) >= 2; fields = fields[2:] {
		c := change{path: fields[1]}
		var oldID, status string
		if _, err := fmt.Sscanf(fields[0], ":%o %o %s %s %s", &c.oldMode, &c.newMode, &oldID, &c.newID, &status); err != nil {
			return nil, fmt.Errorf("read git's diff at %q: %w", fields[0], err)
		}
		c.unmerged = status == "U"
		changes = append(changes, c)
	}
	return changes, nil
}
