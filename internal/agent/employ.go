package agent

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/orch/orch/archetypes"
	"github.com/orch/orch/internal/agent/program"
	"github.com/orch/orch/internal/job"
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

// employ has one agent do the job.
func (a *attempt) employ(ctx context.Context, who program.Agent) error {
	a.result.Executor = who.Name
	req := a.request(who)
	if missing := who.MissingMCP(ctx, req); len(missing) > 0 {
		a.end(job.Blocked, job.ReasonAgent, fmt.Sprintf("required_mcp_unavailable: %s has no MCP server called %s; add it to that agent, and run again",
			who.Name, strings.Join(missing, " or ")))
		return nil
	}
	defer a.noteUnappliedLimits(who)

	for asked := 1; ; asked++ {
		said, heard, err := a.persist(ctx, who, req)
		if err != nil {
			return err
		}
		if why, failed := heard.prompt.OwnError(said.Message); failed && (said.Fault == nil || said.Fault.Kind == program.Exit) {
			said.Fault = &program.Fault{Kind: program.Failure, Text: cmp.Or(why, "its result is marked as an error")}
		}
		switch {
		case !waitedInVain(ctx, said) && a.stopped(ctx):
		case a.Job.Kind == job.Review && crashed(said.Fault) && refuses(heard.verdict(said.Message)):
			a.takeVerdict(heard, said.Message, true) // its no stands, however it exits
		case a.Job.Kind == job.Review && asked == 1 && crashed(said.Fault):
			continue // or the builder would pay for it with an attempt
		case said.Fault != nil:
			if a.validates() && crashed(said.Fault) { // its no stands, however it exits
				a.result.Report, _ = heard.lastWord(said.Message)
			}
			return a.endByFault(who, *said.Fault)
		default:
			if over := a.takeAnswer(heard, said.Message, asked > 1); !over {
				end := strings.ToValidUTF8(said.Message[max(0, len(said.Message)-answerShown):], "")
				req.Prompt = a.prompt + askAgain + "> " + strings.ReplaceAll(end, "\n", "\n> ") + "\n"
				continue
			}
		}
		return nil
	}
}

func crashed(fault *program.Fault) bool {
	return fault != nil && (fault.Kind == program.Exit || fault.Kind == program.Failure)
}

func (a *attempt) request(who program.Agent) program.Request {
	req := program.Request{
		Prompt: a.prompt, Dir: a.Dir, Env: a.Env, Access: access(a.Job),
		Scratch: a.scratch, Log: a.Log, Masker: a.masker,
	}
	if a.Job.Kind == job.Work {
		req.MCP = a.Job.Worker.RequiredMCP
	}
	a.confine(who, &req)
	return req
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
func (a *attempt) takeAnswer(heard *listener, message string, lastChance bool) bool {
	if a.Job.Kind == job.Review {
		return a.takeVerdict(heard, message, lastChance)
	}
	report, understood := heard.lastWord(message)
	switch {
	case understood && (report.Type != "" || !lastChance && !a.validates()):
		a.takeAtWord(report)
	case lastChance:
		a.end(job.Failed, job.ReasonAgent, "gave no readable report, though asked twice: end with the JSON object on a line of its own, outside any code fence")
	default:
		return false
	}
	return true
}

// takeVerdict reports whether the review is over. Silence is never consent.
func (a *attempt) takeVerdict(heard *listener, message string, lastChance bool) bool {
	verdict := heard.verdict(message)
	switch {
	case verdict == nil && !lastChance:
		return false
	case verdict == nil:
		verdict = &job.Verdict{Decision: job.Block, Findings: []job.Finding{{Summary: "the reviewer gave no readable verdict, though asked twice"}}}
	case verdict.Decision != job.Accept && len(verdict.Findings) == 0:
		verdict.Findings = []job.Finding{{Summary: text.Clip(cmp.Or(heard.prompt.Prose(message), "the reviewer gave no reason"), proseKept)}}
	}
	a.result.Verdict = verdict
	a.end(job.Passed, "", "")
	return true
}

func (a *attempt) endByFault(who program.Agent, fault program.Fault) error {
	budgets := a.Job.Plan.Budgets
	switch fault.Kind {
	case program.CannotStart:
		return &unusableError{who.Name, "cannot start", fault.Text, "check that it runs by itself, and what `agents." + who.Name + "` says"}
	case program.SignIn:
		return &unusableError{who.Name, "was refused by its service", fault.Text, who.SignInFix()}
	case program.Outage:
		return &unusableError{who.Name, "cannot reach its service", fault.Text, "check the network and the service's status, and run again"}
	case program.RateLimit:
		a.end(job.Blocked, job.ReasonAgent, fmt.Sprintf("%s is still rate-limited; run again in a few minutes: %s", who.Name, fault.Text))
	case program.UsageLimit:
		a.end(job.Blocked, job.ReasonAgent, fmt.Sprintf("%s has reached its usage limit; run again when that resets: %s", who.Name, fault.Text))
	case program.StepLimit:
		a.end(job.Blocked, job.ReasonBudget, fmt.Sprintf("stopped after %s (%s); raise budgets.max_steps to go on",
			text.Count(a.result.Usage.Steps, "tool call"), cmp.Or(fault.Text, fmt.Sprintf("max_steps is %d", budgets.MaxSteps))))
	case program.CostLimit:
		a.end(job.Blocked, job.ReasonBudget, fmt.Sprintf("stopped at the run's limit of %s; raise budgets.max_cost_usd to go on", text.Dollars(budgets.MaxCostUSD)))
	case program.Exit:
		a.end(job.Failed, job.ReasonExit, fault.Text)
	case program.Failure:
		a.end(job.Failed, job.ReasonAgent, who.Name+" ended with an error: "+fault.Text)
	}
	return nil
}

func (a *attempt) noteUnappliedLimits(who program.Agent) {
	if a.result.Outcome != job.Passed && a.result.Outcome != job.Failed {
		return
	}
	if !who.CountsSteps() && a.Job.Plan.Budgets.MaxSteps > 0 {
		a.notef("max_steps could not be applied to %s, which reports no steps", who.Name)
	}
	if a.result.Usage.CostUSD == nil && a.Job.Plan.Budgets.MaxCostUSD > 0 {
		a.notef("max_cost_usd could not be applied to %s, which reports no cost", who.Name)
	}
}
