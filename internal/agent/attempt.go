package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/orch/orch/archetypes"
	"github.com/orch/orch/internal/agent/brief"
	"github.com/orch/orch/internal/git/refname"
	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/proc"
	"github.com/orch/orch/internal/secret"
	"github.com/orch/orch/internal/text"
)

// The files of an attempt's scratch directory.
const (
	packetFile   = "packet.json"
	promptFile   = "prompt.md"
	reportFile   = "report.jsonl"
	branchesFile = "branches"
)

// outputKept is how much of a failed command's output becomes feedback.
const outputKept = 4 << 10

var errTimeout = errors.New("timed out")

// attempt is one task while it is performed.
type attempt struct {
	Task
	runner  *Runner
	scratch string
	brief   *brief.Brief
	prompt  string
	masker  *secret.Masker
	result  job.Result
}

func (r *Runner) newAttempt(ctx context.Context, t Task, withheld brief.Withheld) (*attempt, error) {
	a := &attempt{Task: t, runner: r}
	var err error
	if a.brief, err = brief.New(ctx, r.repo.Top, t.Dir, t.Job, withheld); err != nil {
		return nil, err
	}
	if a.prompt, err = a.brief.Prompt(); err != nil {
		return nil, err
	}
	if a.scratch, err = os.MkdirTemp(r.scratch, "job"); err != nil {
		return nil, err
	}
	a.Box = t.Box.With(a.scratch)
	a.Env = withOrchOnPath(slices.Concat(t.Env, r.guard.Env(t.Job.Branch, a.path(branchesFile)), []string{
		"ORCH_PACKET=" + a.path(packetFile), "ORCH_PROMPT=" + a.path(promptFile), "ORCH_REPORT=" + a.path(reportFile),
		"ORCH_ROLE=" + a.brief.Role(),
	}))
	a.masker = secret.NewMasker(t.Job.Secrets)
	for _, warning := range a.brief.Warnings {
		a.notef("%s: %s", a.name(), warning)
	}
	return a, nil
}

func (a *attempt) path(name string) string { return filepath.Join(a.scratch, name) }

func (a *attempt) close() { _ = os.RemoveAll(a.scratch) }

// name says whose attempt it is, in a note.
func (a *attempt) name() string {
	if a.Job.Kind == job.Review {
		return strings.TrimSuffix(a.Job.Briefing.Role+" review of "+a.Job.Worker.ID, " of ")
	}
	return a.Job.Worker.ID
}

func (a *attempt) validates() bool {
	return a.Job.Kind == job.Work && a.Job.Worker.Archetype == archetypes.Validator
}

func (a *attempt) notef(format string, args ...any) {
	if note := a.masker.String(fmt.Sprintf(format, args...)); !slices.Contains(a.result.Notes, note) {
		a.result.Notes = append(a.result.Notes, note)
	}
}

func (a *attempt) end(outcome job.Outcome, reason job.Reason, detail string) {
	a.result.Outcome, a.result.Reason, a.result.Detail = outcome, reason, a.masker.String(strings.TrimSpace(detail))
}

func (a *attempt) timeout() time.Duration {
	return time.Duration(cmp.Or(a.Job.Worker.Timeout, a.Job.Plan.Budgets.Timeout))
}

func (a *attempt) perform(ctx context.Context) error {
	if a.timeout() > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, a.timeout(), errTimeout)
		defer cancel()
	}
	defer a.noteNewBranches()
	script, name := performer(a.Job)
	if script != "" {
		return a.runScript(ctx, script)
	}
	return a.delegate(ctx, name)
}

// stopped ends the attempt if ctx has ended.
func (a *attempt) stopped(ctx context.Context) bool {
	switch {
	case errors.Is(context.Cause(ctx), errTimeout):
		a.end(job.Failed, job.ReasonTimeout, "stopped at its timeout of "+text.Duration(a.timeout()))
	case ctx.Err() != nil:
		a.end(job.Interrupted, "", "")
	}
	return ctx.Err() != nil
}

// writeBrief puts the worker's files in place, with an empty report.
func (a *attempt) writeBrief(adapter, prompt string) error {
	packet, err := a.brief.Packet(adapter)
	if err != nil {
		return err
	}
	return errors.Join(
		os.WriteFile(a.path(packetFile), append(packet, '\n'), 0o600),
		os.WriteFile(a.path(promptFile), []byte(prompt), 0o600),
		os.WriteFile(a.path(reportFile), nil, 0o600),
	)
}

// adapter returns the platform adapter of a worker whose own is the given one.
func (a *attempt) adapter(own string) string {
	switch forced := a.Job.Plan.WorkerAdapter; forced {
	case "", plan.Auto, own:
		return own
	case plan.AdapterGeneric:
	default:
		a.notef("%s cannot serve the adapter %s, so %s was used", a.result.Executor, forced, plan.AdapterGeneric)
	}
	return plan.AdapterGeneric
}

func (a *attempt) noteNewBranches() {
	made, _ := os.ReadFile(a.path(branchesFile))
	for ref := range strings.FieldsSeq(string(made)) {
		a.notef("%s made the branch %s, which orch neither uses nor removes", a.name(), refname.Short(ref))
	}
}

// runScript runs a `run` command. Exit 0 without a report means ready.
func (a *attempt) runScript(ctx context.Context, script string) error {
	a.result.Executor, a.result.Sandbox = "run", a.Box.Sandbox().Name
	if err := a.writeBrief(a.adapter(plan.AdapterGeneric), a.prompt); err != nil {
		return err
	}

	heard := a.listen("") // a script does not echo, and its brief may show its text
	tail := proc.NewTail(outputKept)
	maskedTail := a.masker.Writer(tail)
	out := io.MultiWriter(a.Log, maskedTail)
	code, err := proc.Run(ctx, proc.Command{Args: proc.Shell(script), Dir: a.Dir, Env: a.Env, Stdout: out, Stderr: out, Start: a.Box.Start})
	_ = maskedTail.Close() // a Tail takes everything
	heard.finish()
	last, understood := heard.lastWord("")

	switch {
	case a.stopped(ctx):
	case err != nil:
		return err
	case a.Job.Kind == job.Review:
		a.judgeByExit(code, tail.String())
	case code != 0 && last.Type != job.ReportBlocked:
		a.result.Report = last
		a.end(job.Failed, job.ReasonExit, fmt.Sprintf("exit status %d\n%s", code, strings.TrimSpace(last.Summary+"\n"+tail.String())))
	case !understood:
		a.end(job.Failed, job.ReasonAgent, "its report in ORCH_REPORT is unclear: write only JSON objects there, one to a line")
	default:
		last.Type = cmp.Or(last.Type, job.ReportReady)
		a.takeAtWord(last)
	}
	return nil
}

func (a *attempt) judgeByExit(code int, output string) {
	a.result.Verdict = &job.Verdict{Decision: job.Accept}
	if code != 0 {
		finding := job.Finding{Summary: cmp.Or(strings.TrimSpace(output), fmt.Sprintf("the review command exited %d and printed nothing", code))}
		a.result.Verdict = &job.Verdict{Decision: job.Revise, Findings: []job.Finding{finding}}
	}
	a.end(job.Passed, "", "")
}
