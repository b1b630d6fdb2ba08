package git

import (
	"context"
	"fmt"
	"io"
	"strconv"
	"strings"
)

// Change is a path that differs. Only a rename's two sides differ in Path.
type Change struct {
	Old, New Entry
	// Status is A, D, M, R, T for a change of type, or U for an unmerged path.
	Status byte

	// Only [Repo.DiffStat] sets these.
	Added, Deleted int
	Binary         bool
}

// Diffs use plumbing, which most of the user's settings do not reach; these override the rest.
func (r *Repo) diff(subcommand string, flags []string, revs ...string) *Command {
	return r.With("GIT_DIFF_OPTS=").WithConfig("diff.suppressBlankEmpty=false").command("compare files",
		words(subcommand, "-r", "--ignore-submodules=none", "--no-ext-diff", "--no-textconv", "-l1000"), flags, revs, words("--"))
}

// Diff compares two commits or trees. It finds no renames.
func (r *Repo) Diff(ctx context.Context, from, to string) ([]Change, error) {
	return r.diff("diff-tree", words("-z", "--no-renames"), from, to).changes(ctx)
}

// DiffStaged is [Repo.Diff] from a commit or tree to the index.
func (r *Repo) DiffStaged(ctx context.Context, from string) ([]Change, error) {
	return r.diff("diff-index", words("-z", "--no-renames", "--cached"), from).changes(ctx)
}

// DiffStat is [Repo.Diff] with renames, and with counts of lines.
func (r *Repo) DiffStat(ctx context.Context, from, to string) ([]Change, error) {
	return r.diff("diff-tree", words("-z", "--find-renames", "--raw", "--numstat"), from, to).changes(ctx)
}

// PatchForm says whom a patch is for.
type PatchForm string

// The forms. Only a patch for applying holds binary files.
const (
	ForReading  PatchForm = "--unified=3 --inter-hunk-context=3"
	ForApplying PatchForm = "--binary --full-index"
)

// WritePatch writes the changes of [Repo.DiffStat] as a patch, in the same order.
func (r *Repo) WritePatch(ctx context.Context, w io.Writer, form PatchForm, from, to string) error {
	return r.diff("diff-tree", strings.Fields("--find-renames --patch "+string(form)), from, to).Stream(ctx, w)
}

// changes reads a raw diff: a record for each change and then, with --numstat,
// the counts of each in the same order.
func (c *Command) changes(ctx context.Context) (changes []Change, err error) {
	fields, err := c.Fields(ctx)
	if err != nil {
		return nil, err
	}
	next := func() (field string) {
		if len(fields) > 0 {
			field, fields = fields[0], fields[1:]
		}
		return field
	}
	for len(fields) > 0 && strings.HasPrefix(fields[0], ":") {
		var change Change
		record := next()
		if _, err := fmt.Sscanf(record, ":%o %o %s %s %c", &change.Old.Mode, &change.New.Mode, &change.Old.ID, &change.New.ID, &change.Status); err != nil {
			return nil, fmt.Errorf("read git's diff at %q: %w", record, err)
		}
		change.Old.Path = next()
		change.New.Path = change.Old.Path
		if change.Status == 'R' {
			change.New.Path = next()
		}
		changes = append(changes, change)
	}
	for i := 0; i < len(changes) && len(fields) > 0; i++ {
		added, rest, _ := strings.Cut(next(), "\t")
		deleted, path, _ := strings.Cut(rest, "\t")
		if path == "" { // a rename's two paths follow
			_, _ = next(), next()
		}
		changes[i].Binary = added == "-"
		changes[i].Added, _ = strconv.Atoi(added)
		changes[i].Deleted, _ = strconv.Atoi(deleted)
	}
	return changes, nil
}
