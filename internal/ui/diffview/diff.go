// Package diffview shows a branch or a run to a person: as terminal text, as
// JSON, and as one self-contained HTML page. It reads git objects and the
// journal, and runs nothing from a plan.
package diffview

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/job"
)

// Diff is what changed between two commits.
type Diff struct {
	Base    string  `json:"base"`
	Commit  string  `json:"commit"`
	Added   int     `json:"added"`
	Deleted int     `json:"deleted"`
	Files   []*File `json:"files"`

	only map[string]bool // if set, the other paths are left out
}

// File is one changed path.
type File struct {
	Path    string `json:"path"`
	OldPath string `json:"old_path,omitempty"`
	Status  Status `json:"status"`
	Kind    Kind   `json:"kind"`
	Old     Side   `json:"old,omitzero"`
	New     Side   `json:"new,omitzero"`
	Added   int    `json:"added"`
	Deleted int    `json:"deleted"`

	Folded     Fold            `json:"folded,omitempty"`
	Violations []job.Violation `json:"violations,omitempty"`
	Hunks      []Hunk          `json:"hunks,omitempty"`
}

// Side is a file before or after the change.
type Side struct {
	Mode string `json:"mode"`
	ID   string `json:"id"`
	Size int64  `json:"size,omitempty"`

	mode    filemode.FileMode
	content string // empty unless it is small enough to colour
}

// Hunk is a run of changed lines with their context.
type Hunk struct {
	// Section is the enclosing function or heading, as git found it.
	Section string `json:"section,omitempty"`
	Lines   []Line `json:"lines"`
}

// Line is one line of a hunk. An added line has no Old number, and a deleted
// line no New one.
type Line struct {
	Old       int    `json:"old,omitempty"`
	New       int    `json:"new,omitempty"`
	Text      string `json:"text"`
	NoNewline bool   `json:"no_newline,omitempty"`
	// Words are the bytes of Text that differ from the line's other version.
	Words []Span `json:"words,omitempty"`

	partner int // index in the hunk of the added line that replaces this one, or 0
}

func (l Line) added() bool   { return l.Old == 0 }
func (l Line) deleted() bool { return l.New == 0 }

// Span is the bytes from Start up to End.
type Span struct {
	Start int `json:"start"`
	End   int `json:"end"`
}

type (
	// Status is what happened to a file.
	Status string
	// Kind is what a file is.
	Kind string
	// Fold is why a file's lines are not shown at first.
	Fold string
)

// The values of Status, Kind and Fold.
const (
	Added       Status = "added"
	Modified    Status = "modified"
	Deleted     Status = "deleted"
	Renamed     Status = "renamed"
	TypeChanged Status = "type_changed"

	Text      Kind = "text"
	Binary    Kind = "binary"
	Symlink   Kind = "symlink"
	Submodule Kind = "submodule"

	Generated Fold = "generated"
	// Large files keep no hunks.
	Large Fold = "large"
)

// withoutAttributes shows git neither a checkout nor an index, whose attributes
// would let a branch pass its text off as binary.
func withoutAttributes(repo *git.Repo) *git.Repo {
	return repo.In(repo.GitDir).With("GIT_DIR="+repo.GitDir, "GIT_WORK_TREE="+repo.GitDir).
		WithIndex(filepath.Join(repo.GitDir, "no-index")).WithConfig("core.quotePath=true")
}

// WritePatch writes a patch with which `git apply` turns Base into Commit.
func (d *Diff) WritePatch(ctx context.Context, w io.Writer, repo *git.Repo) error {
	if d.Base == d.Commit {
		return nil
	}
	return withoutAttributes(repo).WritePatch(ctx, w, git.ForApplying, d.Base, d.Commit)
}

func (d *Diff) load(ctx context.Context, repo *git.Repo, objects *git.Objects, depth Depth) error {
	changes, err := withoutAttributes(repo).DiffStat(ctx, d.Base, d.Commit)
	if err != nil {
		return err
	}
	var files []*File
	for _, change := range changes {
		f := fileOf(change)
		files = append(files, f)
		if d.only == nil || d.only[asInJSON(f.Path)] {
			d.Files = append(d.Files, f)
			d.Added += f.Added
			d.Deleted += f.Deleted
		}
	}
	// Git lists a directory among its siblings, which parts their files.
	slices.SortStableFunc(d.Files, func(a, b *File) int { return strings.Compare(folder(a.Path), folder(b.Path)) })
	if depth == StatOnly || len(d.Files) == 0 {
		return nil
	}
	write := func(w io.Writer) error {
		return withoutAttributes(repo).WritePatch(ctx, w, git.ForReading, d.Base, d.Commit)
	}
	if err := parsePatch(files, write); err != nil {
		return fmt.Errorf("read the diff: %w", err)
	}
	for _, f := range d.Files {
		for _, h := range f.Hunks {
			markWords(h.Lines)
		}
	}
	if err := loadBlobs(ctx, repo, objects, d.Files); err != nil {
		return err
	}
	return foldGenerated(ctx, repo, objects, d)
}

func folder(path string) string { return path[:strings.LastIndexByte(path, '/')+1] }

// flag attaches violations to their files and moves those files to the front.
// A file that is out of scope is never folded away as generated.
func (d *Diff) flag(violations []job.Violation) {
	byPath := map[string][]job.Violation{}
	for _, v := range violations {
		byPath[v.Path] = append(byPath[v.Path], v)
	}
	for _, f := range d.Files {
		f.Violations = slices.Concat(byPath[f.OldPath], byPath[f.Path])
		if len(f.Violations) > 0 && f.Folded == Generated {
			f.Folded = ""
		}
	}
	slices.SortStableFunc(d.Files, func(a, b *File) int { return min(len(b.Violations), 1) - min(len(a.Violations), 1) })
}

// Colours need a file from its first line: a hunk may start inside a comment.
// Beyond these limits a file is shown without them.
const (
	maxContentBytes = 256 << 10
	maxTotalContent = 8 << 20
)

// loadBlobs fills in every size, and the content of text files while the
// limits allow.
func loadBlobs(ctx context.Context, repo *git.Repo, objects *git.Objects, files []*File) error {
	var blobs []*Side
	var ids []string
	for _, f := range files {
		for _, s := range []*Side{&f.Old, &f.New} {
			if s.mode.IsFile() {
				blobs, ids = append(blobs, s), append(ids, s.ID)
			}
		}
	}
	sizes, err := repo.Sizes(ctx, ids...)
	if err != nil {
		return err
	}
	for i, s := range blobs {
		s.Size = sizes[i]
	}
	left := int64(maxTotalContent)
	for _, f := range files {
		size := f.Old.Size + f.New.Size
		if f.Kind != Text || len(f.Hunks) == 0 || max(f.Old.Size, f.New.Size) > maxContentBytes || size > left {
			continue
		}
		left -= size
		for _, s := range []*Side{&f.Old, &f.New} {
			if s.Size == 0 {
				continue
			}
			blob, err := objects.Read(ctx, s.ID)
			if err != nil {
				return err
			}
			s.content = blob.Data
		}
	}
	return nil
}
