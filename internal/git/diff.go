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
func (r *Repo) diff(subcommand string, flags, revs []string, paths ...string) *Command {
	return r.With("GIT_DIFF_OPTS=", "GIT_LITERAL_PATHSPECS=1").WithConfig("diff.suppressBlankEmpty=false").command("compare files",
		words(subcommand, "-r", "--ignore-submodules=none", "--no-ext-diff", "--no-textconv", "-l1000"), flags, revs, words("--"), paths)
}

// Diff compares two commits or trees, under the given paths if there are any. It finds no renames.
func (r *Repo) Diff(ctx context.Context, from, to string, paths ...string) ([]Change, error) {
	return r.diff("diff-tree", words("-z", "--no-renames"), words(from, to), paths...).changes(ctx)
}

// DiffStaged is [Repo.Diff] from a commit or tree to the index.
func (r *Repo) DiffStaged(ctx context.Context, from string) ([]Change, error) {
	return r.diff("diff-index", words("-z", "--no-renames", "--cached"), words(from)).changes(ctx)
}

// DiffStat is [Repo.Diff] with renames, and with counts of lines.
func (r *Repo) DiffStat(ctx context.Context, from, to string) ([]Change, error) {
	return r.diff("diff-tree", words("-z", "--find-renames", "--raw", "--numstat"), words(from, to)).changes(ctx)
}

// PatchForm says whom a patch is for.
type PatchForm string

// The forms. The first only names a binary file, and the second takes it for text.
const (
	ForReading  PatchForm = "--unified=3 --inter-hunk-context=3"
	AllAsText   PatchForm = "--text"
	ForApplying PatchForm = "--binary --full-index"
)

// WritePatch writes the changes of [Repo.DiffStat] as a patch, in the same order.
func (r *Repo) WritePatch(ctx context.Context, w io.Writer, form PatchForm, from, to string, paths ...string) error {
	return r.diff("diff-tree", strings.Fields("--find-renames --patch "+string(form)), words(from, to), paths...).Stream(ctx, w)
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
