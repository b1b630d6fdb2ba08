package local

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/job/scripts"
	"github.com/orch/orch/internal/text"
	"github.com/orch/orch/merge"
)

// validateByTarget validates a tree that has passed once more, with the target's
// version of each script that it changes. If that fails, the result has a Dispute.
func (l *Local) validateByTarget(ctx context.Context, j job.Job, out job.Output, passed job.Result) (job.Result, error) {
	second, paths, err := l.executeByTarget(ctx, j, out)
	passed.Notes, passed.Denials = append(passed.Notes, second.Notes...), append(passed.Denials, second.Denials...)
	switch {
	case ctx.Err() != nil:
		passed.Outcome, err = job.Interrupted, nil
	case second.Outcome == job.Failed:
		passed.Dispute = &job.Dispute{
			Scripts: paths,
			Detail:  fmt.Sprintf("changes %s, which validate runs; with %s's version, %s", listPaths(paths), j.Plan.Target, second.Detail),
		}
	}
	return passed, err
}

// executeByTarget returns no result if j's tree changes none of the scripts.
func (l *Local) executeByTarget(ctx context.Context, j job.Job, out job.Output) (result job.Result, paths []string, err error) {
	objects := l.repo.Objects()
	defer objects.Close()
	edits, err := scripts.Restore(commitFiles{ctx, l, objects, j.Target}, commitFiles{ctx, l, objects, j.Start}, j.Plan.Validate)
	if err != nil {
		return result, nil, fmt.Errorf("find the scripts that validate runs: %w", err)
	}
	if len(edits) == 0 {
		return result, nil, nil
	}
	paths = text.Each(edits, func(edit scripts.Edit) string { return edit.Path })
	keep := j.CarriedRefs()
	j.Start, err = l.repo.WriteKept(ctx, keep, func(repo *git.Repo) (string, error) { return commitEdits(ctx, repo, j.Start, edits) })
	if err != nil {
		return result, nil, fmt.Errorf("put back the scripts that validate runs: %w", err)
	}
	if _, err := fmt.Fprintf(out.Log, "Once more, with %s's version of %s:\n", j.Plan.Target, listPaths(paths)); err != nil {
		return result, nil, err
	}
	result, err = l.execute(ctx, j, out)
	release := l.repo.UpdateRefs(context.WithoutCancel(ctx), "orch: validate", git.RefUpdate{Ref: keep + j.Start})
	return result, paths, errors.Join(err, release)
}

func commitEdits(ctx context.Context, repo *git.Repo, parent string, edits []scripts.Edit) (string, error) {
	var entries []git.Entry
	for _, edit := range edits {
		entry, err := repo.WriteFile(ctx, edit.Path, edit.Content)
		if err != nil {
			return "", err
		}
		entry.Mode = filemode.Executable
		if edit.Remove {
			entry.Mode = filemode.Empty
		}
		entries = append(entries, entry)
	}
	tree, err := repo.EditTree(ctx, parent, entries)
	if err != nil {
		return "", err
	}
	return repo.CommitTree(ctx, git.NewCommit{Tree: tree, Parents: []string{parent}, Message: "Put back the scripts that validate runs\n"})
}

// commitFiles is a commit as a [scripts.Tree], for the length of one call.
type commitFiles struct {
	ctx     context.Context
	local   *Local
	objects *git.Objects
	commit  string
}

func (c commitFiles) Read(path string) ([]byte, error) {
	// ReadFile follows links, but would take makefile for Makefile.
	if _, err := c.objects.Read(c.ctx, c.commit+":"+path); errors.Is(err, git.ErrNotFound) {
		return nil, fs.ErrNotExist
	}
	content, err := c.local.merger.ReadFile(c.ctx, c.commit, path)
	if errors.Is(err, merge.ErrNotFile) {
		return nil, fs.ErrNotExist
	}
	return content, err
}

func (c commitFiles) Paths() ([]string, error) {
	return c.local.repo.Files(c.ctx, c.commit)
}
