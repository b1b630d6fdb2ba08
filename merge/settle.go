package merge

import (
	"context"
	"slices"
	"strings"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/merge/internal/lines"
)

// Method is a way to settle a conflict within a text file. None drops a line of
// either side or merges words, but the result may still be wrong: test it.
type Method string

// The methods.
const (
	// KeepLines keeps both sides where they changed different lines or added at one spot.
	KeepLines Method = "lines"
	// Mergiraf asks the program of that name, and uses [KeepLines] for the files
	// that it cannot merge. If it merges none, nothing is settled.
	Mergiraf Method = "mergiraf"
)

// Hunk is a conflict that was settled.
type Hunk struct {
	Path   string
	Method Method
	// Line is where it starts in the merged file, counted from 1.
	Line int
	// Diff has each line that was removed after a "-", and each that was added after a "+".
	Diff []string
}

// conflictedFile is a text file in which git has left markers.
type conflictedFile struct {
	git.Entry
	oursBlob     git.Object
	base         string
	ours, theirs lines.Side
}

// settle returns result with all conflicts settled but those to leave, or else as it is.
func (r *Repo) settle(ctx context.Context, result Result, conflicts map[string]git.Conflict, label string, opts Options) (Result, error) {
	if opts.Settle == "" || opts.Settle == Mergiraf && !hasMergiraf() {
		return result, nil
	}
	var settled Result
	var files []git.Entry
	for _, conflict := range result.Conflicts {
		if slices.Contains(opts.Leave, conflict.Path) {
			settled.Conflicts = append(settled.Conflicts, conflict)
			continue
		}
		file, err := r.readConflicted(ctx, result.Tree, conflict, conflicts[conflict.Path], label)
		if file == nil {
			return result, err
		}
		hunks, err := r.settleFile(ctx, file, opts.Settle)
		if len(hunks) == 0 {
			return result, err
		}
		files, settled.Settled = append(files, file.Entry), append(settled.Settled, hunks...)
	}
	if !slices.ContainsFunc(settled.Settled, func(h Hunk) bool { return h.Method == opts.Settle }) {
		return result, nil
	}
	var err error
	settled.Tree, err = r.git.EditTree(ctx, result.Tree, files)
	return settled, err
}

// readConflicted returns nil unless both sides edited a file that git merged by
// lines. A file that is binary, or has a merge driver, lacks the marker with our label.
func (r *Repo) readConflicted(ctx context.Context, tree string, conflict Conflict, sides git.Conflict, label string) (*conflictedFile, error) {
	if conflict.Kind != "content" || sides.Base == "" || sides.Ours == "" || sides.Theirs == "" {
		return nil, nil
	}
	found, err := r.lookUp(ctx, tree, conflict.Path)
	if err != nil || !found.isRegular() {
		return nil, err
	}
	marked, err := r.readObject(ctx, found.id(), "blob")
	if err != nil || !strings.Contains(marked.Data, "< "+label) {
		return nil, err
	}
	base, err := r.readObject(ctx, sides.Base, "blob")
	// With several merge bases, git's blend of them may have conflicts of its own.
	if err != nil || strings.Contains(base.Data, "< Temporary merge branch") {
		return nil, err
	}
	ours, err := r.readObject(ctx, sides.Ours, "blob")
	if err != nil {
		return nil, err
	}
	theirs, err := r.readObject(ctx, sides.Theirs, "blob")
	if err != nil {
		return nil, err
	}
	file := &conflictedFile{Entry: found.at(conflict.Path), oursBlob: ours, base: base.Data}
	ending := lines.EndingOf(base.Data, ours.Data, theirs.Data)
	if file.ours, err = r.compareLines(ctx, base, ours, ending); err != nil {
		return nil, err
	}
	if file.theirs, err = r.compareLines(ctx, base, theirs, ending); err != nil {
		return nil, err
	}
	return file, nil
}

// compareLines returns what became of one blob in another.
func (r *Repo) compareLines(ctx context.Context, from, to git.Object, ending string) (lines.Side, error) {
	var ids []string
	for _, blob := range []git.Object{from, to} {
		if ended := lines.Ended(blob.Data, ending); ended != blob.Data {
			stored, err := r.git.WriteFile(ctx, "a file to compare", []byte(ended))
			if err != nil {
				return lines.Side{}, err
			}
			blob.ID = stored.ID
		}
		ids = append(ids, blob.ID)
	}
	edits, err := r.git.LineEdits(ctx, ids[0], ids[1])
	side := lines.Side{Text: to.Data}
	for _, e := range edits {
		side.Edits = append(side.Edits, lines.Edit{Old: lines.Range{From: e.Old, To: e.Old + e.Removed}, New: lines.Range{From: e.New, To: e.New + e.Added}})
	}
	return side, err
}

// settleFile points file at its merged content, and returns no hunks if it cannot.
func (r *Repo) settleFile(ctx context.Context, file *conflictedFile, method Method) ([]Hunk, error) {
	if method == Mergiraf {
		merged, ok, err := runMergiraf(ctx, file)
		if err != nil {
			return nil, err
		}
		if ok && lines.Keeps(merged, file.base, file.ours, file.theirs) {
			return r.takeMergiraf(ctx, file, merged)
		}
	}
	merged, hunks, ok := lines.Merge(file.base, file.ours, file.theirs)
	if !ok {
		return nil, nil
	}
	if err := r.store(ctx, file, merged); err != nil {
		return nil, err
	}
	return file.describe(KeepLines, hunks), nil
}

func (r *Repo) takeMergiraf(ctx context.Context, file *conflictedFile, merged string) ([]Hunk, error) {
	if err := r.store(ctx, file, merged); err != nil {
		return nil, err
	}
	result, err := r.compareLines(ctx, file.oursBlob, git.Object{ID: file.ID, Data: merged}, lines.EndingOf(merged))
	if err != nil {
		return nil, err
	}
	return file.describe(Mergiraf, lines.Hunks(file.ours.Text, result)), nil
}

func (r *Repo) store(ctx context.Context, file *conflictedFile, content string) error {
	stored, err := r.git.WriteFile(ctx, file.Path, []byte(content))
	file.ID = stored.ID
	return err
}

// describe returns at least one hunk, though the sides may have differed only in a final newline.
func (f *conflictedFile) describe(method Method, found []lines.Hunk) []Hunk {
	if len(found) == 0 {
		return []Hunk{{Path: f.Path, Method: method, Line: 1}}
	}
	var hunks []Hunk
	for _, h := range found {
		hunks = append(hunks, Hunk{Path: f.Path, Method: method, Line: h.Line, Diff: h.Diff})
	}
	return hunks
}
