package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/orch/orch/archetypes"
	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/job/agent/program"
	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/text"
)

const askAgain = `

## Once more

You have answered already, and your files are as you left them, but your answer could not be read. Do not do the work again. End with the JSON object described above: on a line of its own, outside any code fence or quotation, and with nothing after it. This was your answer:

`

// answerShown is how much of an unreadable answer its agent is shown again.
const answerShown = 16 << 10

// unusableError means that an agent cannot do any job at present.
type unusableError struct{ agent, cause, detail, fix string }

func (e *unusableError) Error() string {
	return fmt.Sprintf("agent %s %s: %s\nTo fix it, %s", e.agent, e.cause, text.Clip(text.Line(e.detail), 600), e.fix)
}

// runAgent has one agent do the job.
func (inv *invocation) runAgent(ctx context.Context, who program.Agent) error {
	inv.result.Executor = who.Name
	req, err := inv.request(ctx, who)
	if err != nil {
		return err
	}
	if missing := who.MissingMCP(ctx, req); len(missing) > 0 {
		inv.end(job.Blocked, job.ReasonAgent, fmt.Sprintf("required_mcp_unavailable: %s has no MCP server called %s; add it to that agent, and run again",
			who.Name, strings.Join(missing, " or ")))
		return nil
	}
	defer inv.noteUnappliedLimits(who)

	inv.beginConversation(who)
	postscript := ""
	for asked := 1; ; asked++ {
		said, heard, err := inv.runUntilTold(ctx, who, req, postscript)
		if err != nil {
			return err
		}
		if why, failed := heard.prompt.OwnError(said.Message); failed && (said.Fault == nil || said.Fault.Kind == program.Exit) {
			said.Fault = &program.Fault{Kind: program.Failure, Text: cmp.Or(why, "its result is marked as an error")}
		}
		// A timeout that comes while the service is failing is not the worker's fault.
		excused := transient(said.Fault) && errors.Is(context.Cause(ctx), errTimeout)
		switch {
		case !excused && ctx.Err() != nil:
			inv.endStopped(ctx)
		case inv.Job.Kind == job.Review && crashed(said.Fault) && refuses(heard.verdict(said.Message)):
			inv.takeVerdict(heard, said.Message, true) // its no stands, however it exits
		case inv.Job.Kind == job.Review && asked == 1 && crashed(said.Fault):
			continue // or the builder would pay for it with an attempt
		case said.Fault != nil:
			if inv.validates() && crashed(said.Fault) { // its no stands, however it exits
				inv.result.Report, _ = heard.lastWord(said.Message)
			}
			return inv.endByFault(who, *said.Fault)
		default:
			over := inv.takeAnswer(heard, said.Message, asked > 1)
			if !over {
				end := strings.ToValidUTF8(said.Message[max(0, len(said.Message)-answerShown):], "")
				postscript = askAgain + "> " + strings.ReplaceAll(end, "\n", "\n> ") + "\n"
				continue
			}
		}
		return nil
	}
}

// request is what all runs of an agent in this job have in common.
func (inv *invocation) request(ctx context.Context, who program.Agent) (req program.Request, err error) {
	req = program.Request{
		Dir: inv.Dir, Env: inv.Env, Variables: inv.ownVariables(), Access: access(inv.Job),
		Scratch: inv.scratch, Start: (*exec.Cmd).Start, Log: inv.Log, Masker: inv.masker,
	}
	inv.confine(who, &req)
	if inv.Job.Kind == job.Work {
		req.MCP = inv.Job.Worker.RequiredMCP
	}
	if inv.Job.Kind == job.Work && req.Access == program.Write {
		req.Allows, err = inv.allowedWrites(ctx)
	}
	return req, err
}

// ownVariables names the variables that the job has from orch or from the plan.
func (inv *invocation) ownVariables() []string {
	names, inherited := slices.Sorted(maps.Keys(inv.Job.Worker.Env)), os.Environ()
	for _, pair := range inv.Env {
		if name, _, _ := strings.Cut(pair, "="); !slices.Contains(inherited, pair) {
			names = append(names, name)
		}
	}
	return names
}

// runUntilTold runs the agent, and again for as long as it ends without a message that came meanwhile.
func (inv *invocation) runUntilTold(ctx context.Context, who program.Agent, req program.Request, postscript string) (program.Ending, *listener, error) {
	for {
		said, heard, err := inv.runWithRetry(ctx, who, req, postscript)
		if err != nil {
			return said, nil, err
		}
		if said.Fault != nil || ctx.Err() != nil || !inv.missedMessage() {
			return said, heard, nil //nolint:nilerr // the caller knows why ctx ended
		}
		postscript = stoppedForMessage
	}
}

func crashed(fault *program.Fault) bool {
	return fault != nil && (fault.Kind == program.Exit || fault.Kind == program.Failure)
}

func access(j job.Job) program.Access {
	switch {
	case j.Kind == job.Resolve, j.Kind == job.Work && j.Worker.Archetype.Writes():
		return program.Write
	case j.Kind == job.Work && j.Worker.Archetype == archetypes.Validator:
		return program.Execute
	}
	return program.Read
}

// takeAnswer reports whether the job is over, which it is not if the agent
// should be asked again.
func (inv *invocation) takeAnswer(heard *listener, message string, lastChance bool) bool {
	if inv.Job.Kind == job.Review {
		return inv.takeVerdict(heard, message, lastChance)
	}
	report, understood := heard.lastWord(message)
	switch {
	case understood && (report.Type != "" || !lastChance && !inv.validates()):
		inv.endByReport(report)
	case lastChance:
		inv.end(job.Failed, job.ReasonAgent, "gave no readable report, though asked twice: end with the JSON object on a line of its own, outside any code fence")
	default:
		return false
	}
	return true
}

// takeVerdict reports whether the review is over. No verdict counts as a refusal.
func (inv *invocation) takeVerdict(heard *listener, message string, lastChance bool) bool {
	verdict := heard.verdict(message)
	switch {
	case verdict == nil && !lastChance:
		return false
	case verdict == nil:
		verdict = &job.Verdict{Decision: job.Block, Findings: []job.Finding{{Summary: "the reviewer gave no readable verdict, though asked twice"}}}
	case verdict.Decision != job.Accept && len(verdict.Findings) == 0:
		verdict.Findings = []job.Finding{{Summary: text.Clip(cmp.Or(heard.prompt.Prose(message), "the reviewer gave no reason"), proseKept)}}
	}
	inv.endWithVerdict(verdict)
	return true
}

func (inv *invocation) endByFault(who program.Agent, fault program.Fault) error {
	budgets := inv.Job.Plan.Budgets
	switch fault.Kind {
	case program.CannotStart:
		return &unusableError{who.Name, "cannot start", fault.Text, "check that it runs by itself, and what `agents." + who.Name + "` says"}
	case program.SignIn:
		return &unusableError{who.Name, "was refused by its service", fault.Text, who.SignInFix()}
	case program.Outage:
		return &unusableError{who.Name, "cannot reach its service", fault.Text, "check the network and the service's status, and run again"}
	case program.RateLimit:
		inv.end(job.Blocked, job.ReasonAgent, fmt.Sprintf("%s is still rate-limited; run again in a few minutes: %s", who.Name, fault.Text))
	case program.UsageLimit:
		inv.end(job.Blocked, job.ReasonAgent, fmt.Sprintf("%s has reached its usage limit; run again when that resets: %s", who.Name, fault.Text))
	case program.StepLimit:
		inv.end(job.Blocked, job.ReasonBudget, fmt.Sprintf("stopped after %s (%s); raise budgets.max_steps to go on",
			text.Count(inv.Job.Spent.Steps+inv.result.Usage.Steps, "tool call"), cmp.Or(fault.Text, fmt.Sprintf("max_steps is %d", budgets.MaxSteps))))
	case program.CostLimit:
		inv.end(job.Blocked, job.ReasonBudget, fmt.Sprintf("stopped at the run's limit of %s; raise budgets.max_cost_usd to go on", text.Dollars(budgets.MaxCostUSD)))
	case program.Exit:
		inv.end(job.Failed, job.ReasonExit, fault.Text)
	case program.Failure:
		inv.end(job.Failed, job.ReasonAgent, who.Name+" ended with an error: "+fault.Text)
	}
	return nil
}

func (inv *invocation) noteUnappliedLimits(who program.Agent) {
	if inv.result.Outcome != job.Passed && inv.result.Outcome != job.Failed {
		return
	}
	if steps := inv.Job.Plan.Budgets.MaxSteps; !who.CountsSteps() && steps > 0 && steps != plan.DefaultMaxSteps {
		inv.notef("max_steps could not be applied to %s, which reports no steps", who.Name)
	}
	if inv.result.Usage.CostUSD == nil && inv.Job.Plan.Budgets.MaxCostUSD > 0 {
		inv.notef("max_cost_usd could not be applied to %s, which reports no cost", who.Name)
	}
}
