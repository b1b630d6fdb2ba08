package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/orch/orch/archetypes"
	"github.com/orch/orch/internal/git/refname"
	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/job/agent/brief"
	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/proc"
	"github.com/orch/orch/internal/secret"
	"github.com/orch/orch/internal/text"
)

// The files of an invocation's scratch directory.
const (
	packetFile   = "packet.json"
	promptFile   = "prompt.md"
	reportFile   = "report.jsonl"
	branchesFile = "branches"
)

// outputKept is how much of a failed command's output becomes feedback.
const outputKept = 4 << 10

var errTimeout = errors.New("timed out")

// invocation is one call of [Runner.Perform].
type invocation struct {
	Task
	runner  *Runner
	scratch string
	brief   *brief.Brief
	prompt  string
	masker  *secret.Masker
	result  job.Result

	talk conversation
	// messages holds all that the job has been told, oldest first.
	messages  []job.Message
	delivered map[job.MessageID]bool
}

func (r *Runner) newInvocation(ctx context.Context, t Task, withheld brief.Withheld) (*invocation, error) {
	inv := &invocation{Task: t, runner: r, messages: slices.Clone(t.Job.Briefing.Messages), delivered: map[job.MessageID]bool{}}
	var err error
	if inv.brief, err = brief.New(ctx, r.repo.Top, t.Dir, t.Job, withheld); err != nil {
		return nil, err
	}
	if inv.prompt, err = inv.brief.Prompt(); err != nil {
		return nil, err
	}
	if inv.scratch, err = os.MkdirTemp(r.scratch, "job"); err != nil {
		return nil, err
	}
	inv.Box = t.Box.With(inv.scratch)
	inv.Env = withOrchOnPath(slices.Concat(t.Env, r.guard.Env(t.Job.Branch, inv.path(branchesFile)), []string{
		"ORCH_PACKET=" + inv.path(packetFile), "ORCH_PROMPT=" + inv.path(promptFile), "ORCH_REPORT=" + inv.path(reportFile),
		"ORCH_ROLE=" + inv.brief.Role(),
	}))
	inv.masker = secret.NewMasker(t.Job.Secrets)
	for _, warning := range inv.brief.Warnings {
		inv.notef("%s: %s", inv.name(), warning)
	}
	return inv, nil
}

func (inv *invocation) path(name string) string { return filepath.Join(inv.scratch, name) }

// name says whose job it is, in a note.
func (inv *invocation) name() string {
	if inv.Job.Kind == job.Review {
		return strings.TrimSuffix(inv.Job.Briefing.Role+" review of "+inv.Job.Worker.ID, " of ")
	}
	return inv.Job.Worker.ID
}

func (inv *invocation) validates() bool {
	return inv.Job.Kind == job.Work && inv.Job.Worker.Archetype == archetypes.Validator
}

func (inv *invocation) notef(format string, args ...any) {
	if note := inv.masker.String(fmt.Sprintf(format, args...)); !slices.Contains(inv.result.Notes, note) {
		inv.result.Notes = append(inv.result.Notes, note)
	}
}

func (inv *invocation) end(outcome job.Outcome, reason job.Reason, detail string) {
	inv.result.Outcome, inv.result.Reason, inv.result.Detail = outcome, reason, inv.masker.String(strings.TrimSpace(detail))
}

func (inv *invocation) endWithVerdict(v *job.Verdict) {
	inv.result.Outcome, inv.result.Verdict = job.Passed, v
}

func (inv *invocation) timeout() time.Duration {
	return time.Duration(cmp.Or(inv.Job.Worker.Timeout, inv.Job.Plan.Budgets.Timeout))
}

func (inv *invocation) run(ctx context.Context) error {
	if inv.timeout() > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, inv.timeout()-inv.Job.Spent.Time, errTimeout)
		defer cancel()
	}
	defer inv.noteNewBranches()
	script, name := performer(inv.Job)
	if script != "" {
		return inv.runScript(ctx, script)
	}
	began := time.Now()
	err := inv.runFirstUsable(ctx, name)
	inv.result.Worked = time.Since(began)
	return err
}

// endStopped ends the job for the reason that ctx has ended.
func (inv *invocation) endStopped(ctx context.Context) {
	if errors.Is(context.Cause(ctx), errTimeout) {
		inv.end(job.Failed, job.ReasonTimeout, "stopped at its timeout of "+text.Duration(inv.timeout()))
	} else {
		inv.end(job.Interrupted, "", "")
	}
}

// writeBrief puts the worker's files in place, with an empty report.
func (inv *invocation) writeBrief(adapter, prompt string) error {
	packet, err := inv.brief.Packet(adapter)
	if err != nil {
		return err
	}
	return errors.Join(
		os.WriteFile(inv.path(packetFile), append(packet, '\n'), 0o600),
		os.WriteFile(inv.path(promptFile), []byte(prompt), 0o600),
		os.WriteFile(inv.path(reportFile), nil, 0o600),
	)
}

// adapter returns the platform adapter of a worker whose own is the given one.
func (inv *invocation) adapter(own string) string {
	switch forced := inv.Job.Plan.WorkerAdapter; forced {
	case "", plan.Auto, own:
		return own
	case plan.AdapterGeneric:
	default:
		inv.notef("%s cannot serve the adapter %s, so %s was used", inv.result.Executor, forced, plan.AdapterGeneric)
	}
	return plan.AdapterGeneric
}

func (inv *invocation) noteNewBranches() {
	made, _ := os.ReadFile(inv.path(branchesFile))
	for ref := range strings.FieldsSeq(string(made)) {
		inv.notef("%s made the branch %s, which orch neither uses nor removes", inv.name(), refname.Short(ref))
	}
}

// runScript runs a `run` command. Exit 0 without a report means ready.
func (inv *invocation) runScript(ctx context.Context, script string) error {
	inv.result.Executor, inv.result.Sandbox = "run", inv.Box.Sandbox().Name
	if err := inv.writeBrief(inv.adapter(plan.AdapterGeneric), inv.prompt); err != nil {
		return err
	}

	heard := inv.listen("", inv.Report) // a script does not echo, and its brief may show its text
	out, endOutput := inv.masker.Capture(inv.Log, outputKept)
	code, err := proc.Run(ctx, proc.Command{Args: proc.Shell(script), Dir: inv.Dir, Env: inv.Env, Stdout: out, Stderr: out, Start: inv.Box.Start})
	output := endOutput()
	heard.finish()
	last, understood := heard.lastWord("")

	switch {
	case ctx.Err() != nil:
		inv.endStopped(ctx)
	case err != nil:
		return err
	case inv.Job.Kind == job.Review && code != 0:
		finding := job.Finding{Summary: cmp.Or(output, fmt.Sprintf("the review command exited %d and printed nothing", code))}
		inv.endWithVerdict(&job.Verdict{Decision: job.Revise, Findings: []job.Finding{finding}})
	case inv.Job.Kind == job.Review && refuses(heard.verdict("")): // a no in ORCH_REPORT outweighs exit 0
		inv.takeVerdict(heard, "", true)
	case inv.Job.Kind == job.Review:
		inv.endWithVerdict(&job.Verdict{Decision: job.Accept})
	case code != 0 && last.Type != job.ReportBlocked:
		inv.result.Report, inv.result.ExitCode = last, code
		inv.end(job.Failed, job.ReasonExit, fmt.Sprintf("exit status %d\n%s", code, strings.TrimSpace(last.Summary+"\n"+output)))
	case !understood:
		inv.end(job.Failed, job.ReasonAgent, "its report in ORCH_REPORT is unclear: write only JSON objects there, one to a line")
	default:
		last.Type = cmp.Or(last.Type, job.ReportReady)
		inv.endByReport(last)
	}
	return nil
}
