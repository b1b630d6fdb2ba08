package plan

import (
	"context"
	"errors"
	"io/fs"
	"strings"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/text"
)

// DetectValidate gives d the test command that its target's files suggest, with the
// setup that it needs, unless d or the configuration sets validate. It reports whether it did.
// The files are those of the target's last commit, so no branch chooses its own check.
func (d *Draft) DetectValidate(ctx context.Context, repo *git.Repo) (bool, error) {
	// Unlike the result of LoadConfig, this tells a list that is empty from one that is not set.
	l := newLoader(LoadOptions{Root: In(ctx, repo).Root})
	if err := l.layConfigs(); err != nil {
		return false, err
	}
	config := &l.doc.Plan
	if d.Validate != nil || config.Validate != nil {
		return false, nil
	}
	objects := repo.ObjectsThroughLinks()
	defer objects.Close()
	var failure error
	files := committedFiles(func(name string) (string, error) {
		blob, err := objects.Read(ctx, refOf(d.Target)+":"+name)
		if err != nil && !errors.Is(err, git.ErrNotFound) {
			failure = err
		}
		return blob.Data, err
	})
	var found Gates
	if d.Worktrees.Setup == nil && config.Worktrees.Setup == nil {
		found = DetectGates(files)
	} else { // the person's setup may install nothing
		found.Validate = oneOrNone(DetectTest(files))
	}
	if failure != nil {
		return false, failure
	}
	if found.Validate == nil {
		return false, nil
	}
	d.Validate = found.Validate
	if found.Worktrees.Setup != nil {
		d.Worktrees.Setup = found.Worktrees.Setup
		d.Worktrees.Keep = text.Distinct(config.Worktrees.Keep, found.Worktrees.Keep)
	}
	return true, nil
}

// committedFiles is a file system whose files can be read, but not listed or described.
type committedFiles func(name string) (content string, err error)

func (read committedFiles) Open(name string) (fs.File, error) {
	content, err := read(name)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: name, Err: err}
	}
	return committedFile{strings.NewReader(content)}, nil
}

type committedFile struct{ *strings.Reader }

func (committedFile) Stat() (fs.FileInfo, error) { return nil, errors.ErrUnsupported }
func (committedFile) Close() error               { return nil }
