package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"path"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/run/control"
	"github.com/orch/orch/internal/run/schedule"
	"github.com/orch/orch/internal/run/store"
	"github.com/orch/orch/internal/text"
	"github.com/orch/orch/phases"
)

var commentForm = text.Pattern(`(?s)^(.+?):(?:(\d{1,9})(?:-(\d{1,9}))?(?:[:\s]|$)|\s)(.*)$`)

// parseComment reads "FILE:LINE-LINE: TEXT", in which the lines may be one, or none.
func parseComment(written string) (job.Comment, error) {
	parts := commentForm().FindStringSubmatch(written)
	if parts == nil {
		return job.Comment{}, fmt.Errorf("--comment takes FILE:LINE: TEXT, FILE:LINE-LINE: TEXT or FILE: TEXT, not %q", text.Clip(written, 80))
	}
	c := job.Comment{ID: rand.Text(), File: path.Clean(parts[1]), Text: strings.TrimSpace(parts[4])}
	c.Line, _ = strconv.Atoi(parts[2]) // none is 0
	c.EndLine, _ = strconv.Atoi(parts[3])
	if parts[2] != "" && c.Line == 0 || parts[3] != "" && c.EndLine < c.Line {
		return c, fmt.Errorf("%q names no lines: they count from 1, and a range goes upwards", text.Clip(written, 80))
	}
	return c, nil
}

// sendComments sends one round, and has it worked on. name is the worker that gets all of it, or "".
func sendComments(cmd *cobra.Command, repo *git.Repo, name string, opts reviewOptions) error {
	ctx := cmd.Context()
	run, err := runUnderReview(cmd, repo, opts.run, name)
	if err != nil {
		return err
	}
	var round schedule.SendComments
	trees := map[string]string{}
	for _, written := range opts.comments {
		c, err := parseComment(written)
		if err != nil {
			return err
		}
		placed, t, err := placeComment(ctx, repo, run, name, c)
		if err != nil {
			return fmt.Errorf("no comment was sent: %w", err)
		}
		if err := checkShown(run, t, opts.verdict.tree); err != nil {
			return err
		}
		round.Comments, trees[t.ID] = append(round.Comments, placed), placed.Tree
	}
	if err := control.SendComments(ctx, repo, run, round); err != nil {
		return err
	}
	// What comes of the comments is to be read before it lands.
	if err := run.MarkSeen(trees); err != nil {
		return err
	}
	workers := text.Distinct(text.Each(round.Comments, func(c schedule.Comment) string { return c.Worker }))
	sent := fmt.Sprintf("Sent %s to %s.", text.Count(len(round.Comments), "comment"), text.List(workers, 10))
	if opts.sendOnly {
		return say(cmd, "%s", run.ID)
	}
	if run.Standing() == schedule.StatusRunning {
		return say(cmd, "%s The run goes on.", sent)
	}
	fmt.Fprintln(cmd.ErrOrStderr(), sent)
	return new(runOutput).show(cmd, func(ctx context.Context, onEvent func(phases.Event)) (phases.Result, error) {
		return phases.Continue(ctx, phases.ContinueOptions{RunID: run.ID, OnEvent: onEvent})
	})
}

// checkShown fails unless t's work is the given tree or, with none given, what the person last looked at.
func checkShown(run *store.Run, t *schedule.Task, tree string) error {
	if tree == "" {
		return checkSeen(run, t)
	}
	if !strings.HasPrefix(t.Result().Tree, tree) {
		return fmt.Errorf("%s has changed since you looked: see `orch review %[1]s`", t.ID)
	}
	return nil
}

// placeComment finds the worker that c is for, and quotes c's lines from what `orch review NAME` shows.
func placeComment(ctx context.Context, repo *git.Repo, run *store.Run, name string, c job.Comment) (schedule.Comment, *schedule.Task, error) {
	t, merged := run.Owner(c.File), name == "integration"
	if name != "" && !merged {
		if t = taskCalled(run, name); t == nil {
			return schedule.Comment{}, nil, run.NoSuchWorker(name)
		}
	}
	if t == nil {
		return schedule.Comment{}, nil, fmt.Errorf("%s belongs to no one worker of run %s that has yet to land: give its path from the repository's root, or name a worker", text.Path(c.File), run.ID)
	}
	placed := schedule.Comment{Comment: c, Worker: t.ID, Tree: t.Result().Tree}
	if _, err := run.Grant(schedule.SendComments{Comments: []schedule.Comment{placed}}); err != nil || c.Line == 0 {
		return placed, t, err
	}
	commit := cmp.Or(t.Result().Commit, t.Work.Start)
	if _, result := run.Accepted(); merged {
		commit = result.Commit
	}
	var err error
	placed.Quote, err = quoteLines(ctx, repo, commit, c)
	return placed, t, err
}

func quoteLines(ctx context.Context, repo *git.Repo, commit string, c job.Comment) (string, error) {
	objects := repo.Objects()
	defer objects.Close()
	blob, err := objects.Read(ctx, commit+":"+c.File)
	if errors.Is(err, git.ErrNotFound) || err == nil && blob.Type != "blob" {
		return "", fmt.Errorf("the work has no file %s; a path is from the repository's root", text.Path(c.File))
	} else if err != nil {
		return "", err
	}
	lines := strings.Split(strings.TrimSuffix(blob.Data, "\n"), "\n")
	last := max(c.Line, c.EndLine)
	if last > len(lines) {
		return "", fmt.Errorf("%s has no line %d: it has %s", text.Path(c.File), last, text.Count(len(lines), "line"))
	}
	return strings.Join(lines[c.Line-1:last], "\n"), nil
}
