package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/orch/orch/internal/git/commitmsg"
	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/job/agent"
	"github.com/orch/orch/internal/secret"
	"github.com/orch/orch/internal/text"
	"github.com/orch/orch/worktree"
)

// maxRewordings is how often an agent is asked for another commit message.
const maxRewordings = 2

// commit commits what the worker has left. If a hook refuses only the message,
// an agent is asked for another, and then the person is: the job ends Blocked.
func (e *execution) commit(ctx context.Context, finished bool) (worktree.Commit, error) {
	opts := e.commitOptions(ctx)
	opts.SkipHooks = !finished || e.job.Kind == job.Resolve
	commit, err := e.tree.Commit(ctx, opts)
	for asked := 0; ; asked++ {
		hook, _ := errors.AsType[*worktree.HookError](err)
		if hook == nil || !hook.OfMessage {
			return commit, err
		}
		refusal := job.RefusedMessage{Message: commitmsg.Parse(opts.Message).Without(ownTrailers...).String(), Output: e.masker.String(hook.Output)}
		if _, err := fmt.Fprintf(e.out.Log, "orch: a commit hook refused the message %q:\n%s\n", text.FirstLine(refusal.Message), refusal.Output); err != nil {
			return commit, err
		}
		if asked == maxRewordings || e.job.Worker.Run != "" || e.job.CommitMessage != "" {
			e.blockOnMessage(refusal)
			return commit, nil
		}
		e.askForMessage(ctx, refusal)
		// Also with the same message, since that takes the branch back from whatever the agent has committed.
		opts.Message = commitMessage(e.job, e.result.Report)
		commit, err = e.tree.Reword(ctx, opts)
	}
}

// commitOptions also puts the worker's message in the report, from which a later job takes it.
func (e *execution) commitOptions(ctx context.Context) worktree.CommitOptions {
	e.result.Report.CommitMessage = text.Clip(e.masker.String(e.chooseMessage(ctx)), maxMessage)
	return worktree.CommitOptions{
		Message:     commitMessage(e.job, e.result.Report),
		MaxFileSize: int64(e.job.Plan.Budgets.MaxFileSize),
		Last:        len(e.job.Plan.Worktrees.Teardown) == 0,
		HookEnv:     append(e.hookEnv(), e.redirects...),
		StartHooks:  e.box.Start,
	}
}

// chooseMessage returns the worker's message for its work, or "" if it has written none.
func (e *execution) chooseMessage(ctx context.Context) string {
	reported := e.result.Report.CommitMessage
	own := e.tree.OwnMessages(context.WithoutCancel(ctx), e.job.Target)
	if len(own) == 1 || len(own) > 1 && reported == "" {
		return commitmsg.Squash(own).String()
	}
	if reported == "" {
		return e.job.Briefing.CommitMessage
	}
	m := commitmsg.Parse(reported)
	m.Trailers = append(m.Trailers, commitmsg.Squash(own).Trailers...)
	return m.String()
}

// askForMessage has the agent word the commit again, and puts its answer in the
// report. An agent that fails at that leaves the report as it is.
func (e *execution) askForMessage(ctx context.Context, refusal job.RefusedMessage) {
	refusal.Committer, _ = e.repo.Committer(ctx) // only a sign-off needs it
	j := e.job
	j.Briefing, j.Resume, j.Worker.Verification = job.Briefing{Refused: refusal}, job.Conversation{}, nil
	before := e.tree.OwnMessages(ctx, j.Target)
	answer, err := e.runner.Perform(ctx, agent.Task{
		Job: j, Dir: e.dir, Env: e.env, Box: e.box, Log: e.out.Log,
		Report: job.Discard.Report, Delivered: job.Discard.Delivered, Conversing: job.Discard.Conversing,
	})
	e.result.Usage.Add(answer.Usage)
	if err != nil {
		e.note("%s could not be asked for another commit message: %v", j.Worker.ID, err)
	}
	message := answer.Report.CommitMessage
	if after := e.tree.OwnMessages(ctx, j.Target); len(after) > 0 && !slices.Equal(after, before) { // it has committed instead
		message = cmp.Or(message, after[len(after)-1])
	}
	e.result.Report.CommitMessage = cmp.Or(text.Clip(e.masker.String(message), maxMessage), e.result.Report.CommitMessage)
}

func (e *execution) blockOnMessage(refusal job.RefusedMessage) {
	e.result.Outcome, e.result.Reason = job.Blocked, job.ReasonMessage
	e.result.Detail = strings.TrimSpace(fmt.Sprintf("a commit hook refused the message %q; the work is kept: what should its commit say?\n%s",
		text.FirstLine(refusal.Message), refusal.Output))
}

// takeFinished stands in for a worker whose work lacks only its commit.
func (e *execution) takeFinished(context.Context) error {
	done := e.job.Finished
	e.result.Executor, e.result.Signal, e.result.Report, e.result.Conversation = done.Executor, done.Signal, done.Report, done.Conversation
	e.result.Secrets = secret.InFiles(e.dir, e.tree.SetupFiles())
	e.addSecrets(e.result.Secrets)
	return nil
}
