package mcp

import (
	"context"
	"errors"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/proc"
	"github.com/orch/orch/internal/run/control"
	"github.com/orch/orch/internal/text"
)

func (s *server) addTools(served *sdk.Server) {
	looks := &sdk.ToolAnnotations{ReadOnlyHint: true, OpenWorldHint: new(false)}
	tells := &sdk.ToolAnnotations{DestructiveHint: new(false), OpenWorldHint: new(false)}
	decides := &sdk.ToolAnnotations{DestructiveHint: new(true), OpenWorldHint: new(false)}
	executes := &sdk.ToolAnnotations{DestructiveHint: new(true), OpenWorldHint: new(true)}

	add(served, sdk.Tool{Name: "check_plan", Annotations: looks,
		Description: "Check a plan without running anything. Returns its warnings, the order of its workers and every command it can run; or all of its errors, with their lines."}, s.checkPlan)
	add(served, sdk.Tool{Name: "run", Annotations: executes,
		Description: "Start a plan's run in the background, or continue it, and return its status at once. What passes lands on the target branch unless no_land is set. The run goes on if you disconnect. Follow it with wait."}, s.run)
	add(served, sdk.Tool{Name: "task", Annotations: executes,
		Description: "Give one task to an agent, with no plan, in the background, and return its run's status at once. It is held to the repository's checks and stops before landing, unless it joins a live run that lands. Follow it with wait, then call review and land."}, s.task)
	add(served, sdk.Tool{Name: "wait", Annotations: looks,
		Description: "Sleep until a run has news. Returns the new events, a cursor for the next call, and the status. It returns at once if the run is not running. Use this rather than calling status repeatedly."}, s.wait)
	add(served, sdk.Tool{Name: "status", Annotations: looks,
		Description: "How a run stands: each worker's status, reason, question, files and violations, the validation, and what to do next."}, s.status)
	add(served, sdk.Tool{Name: "review", Annotations: looks,
		Description: "Read the work of one worker, of any branch, or of \"integration\" (the merged result): brief, checks, verdicts and diff. With no subject, a summary of every worker's. A long diff is cut, and says so: give path for the rest."}, s.review)
	add(served, sdk.Tool{Name: "tell", Annotations: tells,
		Description: "Say something to a worker's agent, or to all, at no cost in attempts. One at work gets it at its next step; one that has finished goes on from its files. The status says whether it was delivered. Call run to continue a run that has stopped."}, s.tell)
	add(served, sdk.Tool{Name: "answer", Annotations: tells,
		Description: "Answer a blocked worker's question. A running run picks the answer up; call run to continue one that is waiting."}, s.answer)
	add(served, sdk.Tool{Name: "approve", Annotations: decides,
		Description: "Pass on the person's approval for a worker to start, or for its work to merge. Call it only on their word. Call run to continue a run that is waiting."}, s.approve)
	add(served, sdk.Tool{Name: "pick", Annotations: decides,
		Description: "Choose which of a task's candidates is to merge; review with the task's id compares them. The others stop, and keep their work. It can be changed until it lands. If the candidate waits for the person's review, this approves it, so call it only on their word. Call run to continue a run that is waiting."}, s.pick)
	add(served, sdk.Tool{Name: "revise", Annotations: decides,
		Description: "Send a worker's finished work back, with feedback for a fresh attempt. Call run to continue a run that has stopped."}, s.revise)
	add(served, sdk.Tool{Name: "comment", Annotations: executes,
		Description: "Send one round of line comments, each to the worker that wrote its file. If the run has stopped, it goes on in the background and does not land. Follow it with wait; review then shows each comment's answer."}, s.comment)
	add(served, sdk.Tool{Name: "land", Annotations: executes,
		Description: "Finish a run that stopped short and land it, or open a pull request. Returns the status when that is done; if it is still \"running\", call wait."}, s.land)
	add(served, sdk.Tool{Name: "log", Annotations: looks,
		Description: "The end of what a worker and its checks printed."}, s.log)
	add(served, sdk.Tool{Name: "check", Annotations: looks,
		Description: "Whether a branch writes only where it may. Returns its files and its violations."}, s.check)
	add(served, sdk.Tool{Name: "merge", Annotations: executes,
		Description: "Submit existing branches to the target's queue, in the background, and return the status at once. What is in scope and passes the repository's checks lands. Follow it with wait."}, s.merge)
	add(served, sdk.Tool{Name: "abort", Annotations: decides,
		Description: "Stop a run, or give up on one of its workers. Their work stays on their branches."}, s.abort)
	add(served, sdk.Tool{Name: "queue", Annotations: decides,
		Description: "What waits to land, what is being checked, and what was refused and why. It can first withdraw an entry, which aborts its run, or put one first."}, s.queue)
}

type whichPlan struct {
	File string `json:"file,omitempty" jsonschema:"the plan's path; default: orch.yaml at the repository's root"`
}

// path keeps "-" from meaning stdin, which is the client's.
func (p whichPlan) path() string {
	if p.File == "-" {
		return "./-"
	}
	return p.File
}

type whichRun struct {
	Run string `json:"run,omitempty" jsonschema:"the run_id; default: the latest run, or for an act the only one that it applies to"`
}

func (r whichRun) flag() string { return "--run=" + r.Run }

func (s *server) checkPlan(ctx context.Context, in whichPlan) (output, error) {
	return s.orch(ctx, "plan", "check", "--commands", "--file="+in.path())
}

type runInput struct {
	whichPlan
	NoLand bool `json:"no_land,omitempty" jsonschema:"stop before landing, so that the work can be reviewed; land finishes"`
	Fresh  bool `json:"fresh,omitempty" jsonschema:"start over instead of continuing the plan's last run"`
	Jobs   int  `json:"jobs,omitempty" jsonschema:"how many workers run at once; default: the plan's budgets"`
}

func (s *server) run(ctx context.Context, in runInput) (output, error) {
	return s.start(ctx, order{File: in.path(), NoLand: in.NoLand, Fresh: in.Fresh, Jobs: in.Jobs})
}

// start has o carried out in the background, and returns its run's status at once.
func (s *server) start(ctx context.Context, o order) (output, error) {
	id, err := s.detach(ctx, o)
	if err != nil {
		return nil, err
	}
	return s.status(ctx, whichRun{id})
}

func (s *server) status(ctx context.Context, in whichRun) (output, error) {
	return s.orch(ctx, "status", "--json", in.flag())
}

// withOptional adds an argument that cannot be taken for a flag, if there is one.
func withOptional(args []string, arg string) []string {
	if arg == "" {
		return args
	}
	return append(args, "--", arg)
}

type logInput struct {
	whichRun
	Worker string `json:"worker" jsonschema:"the worker's id, or validate, or review for the final review"`
}

// maxResult keeps a result below the size at which clients set it aside.
const maxResult = 40_000

func (s *server) log(ctx context.Context, in logInput) (output, error) {
	tail := proc.NewTail(maxResult)
	err := s.orchTo(ctx, tail, "log", in.flag(), "--", in.Worker)
	return output("The last " + text.Number(maxResult) + " bytes at most:\n" + tail.String()), err
}

type wordInput struct {
	whichRun
	Worker string `json:"worker" jsonschema:"the worker's id"`
	Text   string `json:"text" jsonschema:"what to tell it"`
}

func (s *server) answer(ctx context.Context, in wordInput) (output, error) {
	return s.orch(ctx, "answer", in.flag(), "--", in.Worker, in.Text)
}

func (s *server) revise(ctx context.Context, in wordInput) (output, error) {
	return s.orch(ctx, "review", in.flag(), "--revise="+in.Text, "--", in.Worker)
}

type approveInput struct {
	whichRun
	Worker string `json:"worker,omitempty" jsonschema:"the worker's id; default: the only one that waits"`
}

func (s *server) approve(ctx context.Context, in approveInput) (output, error) {
	return s.orch(ctx, withOptional([]string{"approve", in.flag()}, in.Worker)...)
}

type pickInput struct {
	whichRun
	Worker string `json:"worker" jsonschema:"the candidate's id"`
}

func (s *server) pick(ctx context.Context, in pickInput) (output, error) {
	return s.orch(ctx, "pick", in.flag(), "--", in.Worker)
}

type abortInput struct {
	whichRun
	Worker string `json:"worker,omitempty" jsonschema:"the worker to give up on; default: the whole run"`
}

func (s *server) abort(ctx context.Context, in abortInput) (output, error) {
	return s.orch(ctx, withOptional([]string{"abort", in.flag()}, in.Worker)...)
}

type queueInput struct {
	Withdraw string `json:"withdraw,omitempty" jsonschema:"a branch, worker or run_id whose entry is to leave the queue"`
	First    string `json:"first,omitempty" jsonschema:"a branch, worker or run_id whose entry is to go first"`
}

func (s *server) queue(ctx context.Context, in queueInput) (output, error) {
	for _, act := range [][2]string{{"withdraw", in.Withdraw}, {"first", in.First}} {
		if act[1] == "" {
			continue
		}
		if _, err := s.orch(ctx, "queue", act[0], "--", act[1]); err != nil {
			return nil, err
		}
	}
	return s.orch(ctx, "queue", "--json")
}

type landInput struct {
	whichRun
	PullRequest bool `json:"pr,omitempty" jsonschema:"push the result and open a pull request instead of moving the target"`
}

func (s *server) land(ctx context.Context, in landInput) (output, error) {
	repo, err := git.Open(ctx, s.Dir)
	if err != nil {
		return nil, err
	}
	run, err := control.ToLand(ctx, repo, in.Run, "")
	if err != nil {
		return nil, err
	}
	if run.Live {
		return nil, errors.New("run " + run.ID + " is still running: call wait until it stops")
	}
	if _, err := s.detach(ctx, order{Land: run.ID, PullRequest: in.PullRequest}); err != nil {
		return nil, err
	}
	if _, err := follow(ctx, run, defaultPatience, nil, func() bool { return false }); err != nil {
		return nil, err
	}
	return s.status(ctx, whichRun{run.ID})
}
