package diffview

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/run/schedule"
	"github.com/orch/orch/internal/text"
)

// facts says in words what a file's lines do not show.
func (f *File) facts() []string {
	var facts []string
	if f.Status == Renamed {
		facts = append(facts, "renamed from "+text.Path(f.OldPath))
	}
	switch {
	case f.Status == TypeChanged:
		facts = append(facts, modeName(f.Old.mode)+" became a "+modeName(f.New.mode))
	case f.Old.mode == filemode.Executable && f.New.mode == filemode.Regular:
		facts = append(facts, "no longer executable")
	case f.Old.mode == filemode.Regular && f.New.mode == filemode.Executable:
		facts = append(facts, "now executable")
	case f.Status == Added && f.New.mode == filemode.Executable:
		facts = append(facts, "executable")
	}
	size := f.transition(func(s *Side) string { return text.Bytes(s.Size) })
	switch {
	case f.Status == TypeChanged && f.Folded == "":
	case f.Kind == Submodule:
		facts = append(facts, "submodule at "+f.transition(func(s *Side) string { return text.ShortID(s.ID) }))
	case f.Kind == Symlink && len(f.Hunks) > 0:
		facts = append(facts, "symlink to "+f.transition(f.linkTarget))
	case f.Kind == Symlink:
		facts = append(facts, "symlink")
	case f.Kind == Binary && f.Old.Size+f.New.Size == 0: // sizes come with the lines
		facts = append(facts, "binary")
	case f.Kind == Binary:
		facts = append(facts, "binary, "+size)
	case f.Folded == Large:
		facts = append(facts, "too large to show, "+size)
	case f.Folded == Generated:
		facts = append(facts, "generated")
	case f.Added+f.Deleted == 0 && (f.Status == Added || f.Status == Deleted):
		facts = append(facts, "empty")
	}
	return facts
}

// hasLines reports whether the file's hunks say more than its facts do.
func (f *File) hasLines() bool {
	return len(f.Hunks) > 0 && (f.Kind == Text || f.Status == TypeChanged)
}

// transition describes the sides that exist and differ: "before → after".
func (f *File) transition(describe func(*Side) string) string {
	switch {
	case f.Status == Deleted:
		return describe(&f.Old)
	case f.Status == Added || f.Old.ID == f.New.ID:
		return describe(&f.New)
	}
	return describe(&f.Old) + " → " + describe(&f.New)
}

func (f *File) linkTarget(s *Side) string {
	var target []string
	for _, l := range f.Hunks[0].Lines {
		if s == &f.Old && !l.added() || s == &f.New && !l.deleted() {
			target = append(target, l.Text)
		}
	}
	return text.Path(strings.Join(target, "\n"))
}

func modeName(mode filemode.FileMode) string {
	return cmp.Or(map[filemode.FileMode]string{filemode.Symlink: "symlink", filemode.Submodule: "submodule"}[mode], "file")
}

// gitCommand is what to type to see a folded file.
func (d *Diff) gitCommand(f *File) string {
	if d.Commit == "" { // the attempt has not ended
		return "orch review ID --patch"
	}
	return fmt.Sprintf("git diff %.12s %.12s -- %s", d.Base, d.Commit, text.Word(":/"+f.Path))
}

// describeViolation completes "this path is …".
func describeViolation(v job.Violation) string {
	return cmp.Or(map[string]string{
		"forbidden":       "forbidden by the pattern " + text.Line(v.Pattern),
		"outside_allowed": "outside the allowed paths",
		"read_only":       "changed by a worker that may only read",
		"symlink":         "a symlink that leads out of the repository or into .git",
		"case_collision":  "another path's name in different case",
	}[v.Rule], text.Line(v.Rule))
}

func describeConflict(c schedule.Conflict) string {
	return fmt.Sprintf("%s (%s) with %s", text.Path(c.Path), text.Line(c.Kind), text.Line(c.With))
}
