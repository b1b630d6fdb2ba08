package remote

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/secret"
	"github.com/orch/orch/internal/text"
)

// strictFetch has git refuse malformed objects.
const strictFetch = "fetch.fsckObjects=true"

// remoteJob is one job on another machine, as its coordinator follows it.
type remoteJob struct {
	*Executor
	job    job.Job
	out    job.Output
	ticket Ticket
	// localRefs is the prefix of this repository's copies of the job's refs.
	localRefs string
	// receipts are those that have been read, by id.
	receipts map[string]receipt
}

// writeOnce returns the message that has the given name among the job's refs, and first
// writes it unless an earlier process has. No two sealings are alike, and a push is not forced.
func (c *remoteJob) writeOnce(ctx context.Context, name string, write func() (string, error)) (string, error) {
	id, err := c.repo.Resolve(ctx, c.localRefs+name)
	if !errors.Is(err, git.ErrNotFound) {
		return id, err
	}
	if id, err = write(); err != nil {
		return "", err
	}
	return id, c.repo.UpdateRefs(ctx, "orch: send", git.RefUpdate{Ref: c.localRefs + name, New: id})
}

// pushOrder sends the job.
func (c *remoteJob) pushOrder(ctx context.Context) error {
	j := c.job
	id, err := c.writeOnce(ctx, orderRef, func() (string, error) {
		commits := []string{j.Start, j.Target, j.SettingsFrom, j.Worker.SettingsFrom, j.Subject.Base, j.Subject.Commit, j.Carry.Base, j.Carry.Commit, j.Briefing.WrittenOn}
		for _, candidate := range j.Briefing.Candidates {
			commits = append(commits, candidate.Base, candidate.Commit)
		}
		if prior := j.Briefing.Prior; prior != nil {
			commits = append(commits, prior.Commit)
		}
		return writeMessage(ctx, c.repo, c.ticket, orderFor(j), commits...)
	})
	if err == nil {
		err = c.gitRemote.copyLFS(ctx, git.ToRemote, id)
	}
	if err != nil {
		return err
	}
	return c.gitRemote.push(ctx, git.RefUpdate{Ref: remoteRefs(c.ticket.Name()) + orderRef, New: id})
}

func (c *remoteJob) takeProgress(ctx context.Context, progress Progress) (err error) {
	switch {
	case progress.Machine != "":
		_, err = fmt.Fprintf(c.out.Log, "[on %s]\n", text.Line(progress.Machine))
	case progress.Report != nil:
		c.out.Report(*progress.Report)
	case progress.Delivered != "":
		c.out.Delivered(progress.Delivered)
	case progress.Receipt != "":
		// What cannot be fetched now is fetched with the last receipt.
		if tips, fetchErr := c.fetch(ctx, progress.Receipt); fetchErr == nil {
			err = c.read(ctx, tips...)
		}
	}
	return err
}

// fetch returns the newest receipt of each delivery, unless wanted has been read.
func (c *remoteJob) fetch(ctx context.Context, wanted string) ([]string, error) {
	if _, known := c.receipts[wanted]; known {
		return nil, nil
	}
	refs, err := c.gitRemote.fetch(ctx, remoteRefs(c.ticket.Name()), c.localRefs, strictFetch)
	maps.DeleteFunc(refs, func(name, _ string) bool { return !strings.HasPrefix(name, receiptRef) })
	return slices.Sorted(maps.Values(refs)), err
}

// read passes on what is new in the given receipts and those before them.
func (c *remoteJob) read(ctx context.Context, ids ...string) error {
	for _, id := range ids {
		if _, known := c.receipts[id]; known || id == "" {
			continue
		}
		r, err := readMessage[receipt](ctx, c.objects, c.ticket, id)
		if err != nil {
			return err
		}
		log := r.Log
		r.Log = nil
		c.receipts[id] = r
		if err := c.read(ctx, r.Previous); err != nil {
			return err
		}
		if _, err := c.out.Log.Write([]byte(secret.NewMasker(c.job.Secrets).String(string(log)))); err != nil {
			return err
		}
		if r.Result == nil || r.Final {
			continue
		}
		if work, err := c.accept(ctx, r); err != nil {
			return err
		} else if work.Outcome == job.Passed {
			c.out.Committed(work)
		}
	}
	return nil
}

func (c *remoteJob) conclude(ctx context.Context, last Event) (job.Result, error) {
	if last.Error != "" {
		return job.Result{}, errors.New(text.Block(last.Error))
	}
	if last.Receipt == "" {
		return job.Result{Outcome: job.Interrupted}, nil
	}
	tips, err := c.fetch(ctx, last.Receipt)
	if err == nil {
		err = c.read(ctx, tips...)
	}
	if err != nil {
		return job.Result{}, err
	}
	r := c.receipts[last.Receipt]
	if r.Result == nil {
		return job.Result{}, fmt.Errorf("%s does not hold the result that was announced: every machine must push to that repository", withoutCredentials(c.gitRemote.remote))
	}
	result, err := c.accept(ctx, r)
	if r.Error != "" {
		err = errors.Join(fmt.Errorf("on %s: %s", text.Line(r.Machine), text.Block(r.Error)), err)
	}
	if !r.Final {
		// Its machine was lost during the verification, which is all that is left to do.
		result.Outcome = job.Interrupted
	}
	return result, err
}

// accept audits a receipt's result, and gives its work the refs that it would
// have had from a local attempt.
func (c *remoteJob) accept(ctx context.Context, r receipt) (job.Result, error) {
	audit := c.auditor.Work
	if r.Final {
		audit = c.auditor.Result
	}
	result, err := audit(ctx, c.job, *r.Result)
	if err != nil {
		return job.Result{}, fmt.Errorf("refused the result from %s: %w", text.Line(r.Machine), err)
	}
	var updates []git.RefUpdate
	if saved := c.commitToSave(ctx, r.Saved, result.Commit); saved != "" {
		updates = append(updates, git.RefUpdate{Ref: c.job.SaveRef(), New: saved})
	}
	if c.job.Branch != "" && result.Commit != "" {
		moves, err := c.repo.BranchMove(ctx, c.job.Branch, result.Commit)
		if err != nil {
			return job.Result{}, err
		}
		updates = append(updates, moves...)
	}
	if len(updates) == 0 {
		return result, nil
	}
	return result, errors.Join(c.repo.UpdateRefs(ctx, "orch: collect", updates...), c.gitRemote.copyLFS(ctx, git.FromRemote, result.Commit))
}

// commitToSave prefers saved, which also holds the worker's own commits, if it
// really holds commit.
func (c *remoteJob) commitToSave(ctx context.Context, saved, commit string) string {
	if commit == "" || saved == commit {
		return saved
	}
	if holds, _ := c.repo.IsAncestor(ctx, commit, saved); holds {
		return saved
	}
	return commit
}
