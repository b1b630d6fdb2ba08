package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/job/agent"
	"github.com/orch/orch/internal/proc"
	"github.com/orch/orch/internal/secret"
	"github.com/orch/orch/internal/text"
	"github.com/orch/orch/worktree"
)

// Program is what a person is to be given in a worker's worktree.
type Program struct {
	Args, Env []string
	Dir       string
	// Shell says that Args is the person's shell, and not the agent's program.
	Shell bool
}

// Attachment is a job that a person does in place of its worker.
type Attachment struct {
	// Job says which files they get, and with Resume which conversation.
	Job job.Job
	// SaveRef keeps their files. If it exists, they go on from there.
	SaveRef string
	// Shell asks for their shell even if the agent has a program.
	Shell bool
	// Log takes the output of the setup commands, and warnings.
	Log io.Writer
	// Run returns when they have left. After an error, the files are saved and not committed.
	Run func(context.Context, Program) error
}

// Attach sets a worktree up as for the worker, has a person work there, and returns
// the commit of what they leave, or "" if they have changed nothing. It applies no gate.
func (l *Local) Attach(ctx context.Context, a Attachment) (commit string, err error) {
	e := &execution{Local: l, job: a.Job, out: job.Discard, env: environment(l.repo, a.Job), result: job.Result{Outcome: job.Passed}}
	e.out.Log, e.masker = a.Log, secret.NewMasker(a.Job.Secrets)
	// They are to see the files that are out of scope too.
	e.job.Worker.AllowedArtifacts, e.job.Worker.ForbiddenArtifacts = []string{"**"}, nil
	defer func() {
		err = errors.Join(err, e.leave(ctx))
		for _, note := range e.result.Notes {
			fmt.Fprintln(a.Log, "orch:", text.Block(note))
		}
	}()

	given, err := e.carriedTree(ctx)
	if err != nil {
		return "", err
	}
	trees, err := l.repo.Lookup(ctx, a.SaveRef+"^{tree}", a.Job.Start+"^{tree}")
	if err != nil {
		return "", err
	}
	saved, start := trees[0], trees[1]
	lease := worktree.LeaseOptions{Commit: a.Job.Start, SaveRef: a.SaveRef, Tree: cmp.Or(saved, given), InScope: func(string) bool { return true }}
	switch err := e.enter(ctx, lease); {
	case err != nil:
		return "", err
	case e.tree == nil:
		return "", errors.New(e.result.Detail)
	case e.result.Outcome != job.Passed: // that may be what they have come to mend
		fmt.Fprintln(a.Log, "orch:", text.Line(text.FirstLine(e.result.Detail)))
	}
	if err := a.Run(ctx, e.program(a)); err != nil {
		return "", err
	}
	return e.commitByHand(ctx, cmp.Or(given, start))
}

// program has the person's own environment, and is not confined: they decide what it may do.
func (e *execution) program(a Attachment) Program {
	place := []string{"PWD=" + e.dir, "ORCH_PORT=" + proc.Getenv(e.env, "ORCH_PORT")}
	env := slices.Concat(git.Environ(), proc.Pairs(a.Job.Worker.Env), e.tree.Env(), place, e.redirects)
	if args, env, ok := agent.Interactive(a.Job, a.Job.Resume, env); ok && !a.Shell {
		return Program{Args: args, Env: env, Dir: e.dir}
	}
	return Program{Args: []string{cmp.Or(proc.Getenv(env, "SHELL"), "sh")}, Env: env, Dir: e.dir, Shell: true}
}

// commitByHand commits the worktree's files, unless they are still those of the tree given.
func (e *execution) commitByHand(ctx context.Context, given string) (string, error) {
	commit, err := e.tree.Commit(ctx, e.commitOptions(ctx))
	hook, refused := errors.AsType[*worktree.HookError](err)
	switch {
	case commit.Tree == given:
		return "", nil
	case refused:
		return "", fmt.Errorf("a commit hook refused the work: %s", strings.TrimSpace(hook.Output))
	case err != nil:
		return "", err
	}
	_, err = e.nameUncommitted(ctx, "which git ignores, so it is in no commit and is discarded")
	return commit.ID, err
}
