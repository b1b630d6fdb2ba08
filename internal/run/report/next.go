package report

import (
	"path"
	"slices"
	"strconv"

	"github.com/orch/orch/archetypes"
	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/run/schedule"
	"github.com/orch/orch/internal/run/store"
	"github.com/orch/orch/internal/text"
)

// Step is a command for the person to type.
type Step struct {
	Command string `json:"command"`
	Why     string `json:"why"`
}

// maxStepWorkers is how many workers get steps of their own in a run's list.
const maxStepWorkers = 5

// NextSteps says what the person can usefully do about the run, most pressing first.
func NextSteps(run *store.Run) []Step {
	if isEndedRound(run) {
		return roundSteps(run)
	}
	var steps []Step
	failed := withStatus(run, schedule.TaskFailed)
	if run.Status != schedule.StatusAborted && run.Status != schedule.StatusUndone {
		needy := slices.Concat(withStatus(run, schedule.TaskBlocked), failed)
		for _, t := range needy[:min(len(needy), maxStepWorkers)] {
			steps = append(steps, firstSteps(t)...)
		}
		steps = append(steps, pickSteps(run)...)
	}
	if ofTask := taskSteps(run); ofTask != nil {
		return append(steps, ofTask...)
	}
	again := RunCommand(run)
	switch run.Standing() {
	case schedule.StatusRunning:
		return append(steps, Step{text.Join(" ", "orch status", run.Invoked.Task, "--watch"), "follow the run"})
	case schedule.StatusPaused:
		if run.Phase == archetypes.Synthesize && len(withStatus(run, schedule.TaskPlanned))+len(withStatus(run, schedule.TaskBlocked)) == 0 {
			return append(steps, Step{"orch review", "read the work"}, Step{"orch land", "land it"})
		}
		return append(steps, Step{again, "go on from here"})
	case schedule.StatusWaiting:
		if run.Unread {
			return append(steps, Step{"orch review integration", "read the work"}, Step{"orch land", "land it"})
		}
		if answered(run) {
			return append(steps, Step{again, "go on"})
		}
		if run.Invoked.Task != "" && len(withStatus(run, schedule.TaskBlocked)) == 0 && run.NeedsPerson() {
			return steps // the pick says what follows
		}
		return append(steps, Step{again, "then go on"})
	case schedule.StatusInterrupted:
		return append(steps, Step{again, "go on; finished work is kept"})
	case schedule.StatusBlocked, schedule.StatusAborted:
		return append(steps, retry(run, "try again; work that passed is kept")...)
	case schedule.StatusUndone:
		return append(steps, Step{again + " --fresh", "start over"})
	case schedule.StatusProposed:
		steps = append(steps, followSteps(run)...)
	case schedule.StatusLanded:
	}
	if len(failed) > 0 {
		return append(steps, retry(run, "try again what did not pass")...)
	}
	if onlyReads(run.State) {
		return steps
	}
	return append(steps, Step{"orch review", "read the work"})
}

// followSteps offers to follow each of the run's pull requests, by its number, since other runs may have opened theirs.
func followSteps(run *store.Run) []Step {
	urls := text.Each(run.Stack, func(part schedule.Part) string { return run.StackURLs[part.Worker] })
	return text.Each(text.Distinct(text.NonEmpty(append(urls, run.ProposalURL)...)), func(url string) Step {
		return Step{"orch follow " + text.Word(path.Base(url)), "answer its checks and comments until it is merged"}
	})
}

// retry is how to get another try. Running again gives none to a tree that stays red.
func retry(run *store.Run, why string) []Step {
	if i := slices.IndexFunc(run.Tasks, func(t *schedule.Task) bool { return t.Status == schedule.TaskFailed && t.Spec.Branch != "" }); i >= 0 {
		why = "try again, once you have committed a fix to " + text.Line(run.Tasks[i].Spec.Branch)
	}
	steps := []Step{{RunCommand(run), why}}
	if slices.ContainsFunc(run.Tasks, run.StaysRed) {
		steps = append(steps, Step{RunCommand(run) + " --fresh", "start over; unchanged work stays refused otherwise"})
	}
	return steps
}

// answered reports whether the run stopped for workers that have all been seen to since.
func answered(run *store.Run) bool {
	return run.StoppedForTasks && !run.NeedsPerson()
}

// firstSteps is what to do about t before anything else.
func firstSteps(t *schedule.Task) []Step {
	id := text.Word(t.ID)
	switch {
	case t.AwaitsVerdict():
		return []Step{{"orch review " + id, "read it"}, {"orch review " + id + " --approve", "let it merge; or --revise TEXT, --reject TEXT"}}
	case t.Status == schedule.TaskBlocked:
		return unblock(t)
	case t.Reason == job.ReasonExit, t.Reason == job.ReasonTimeout, len(t.Result().Files) == 0:
		return []Step{{"orch log " + id, "see its output"}}
	}
	return append([]Step{{"orch review " + id, "see what was refused, and why"}}, allowSteps(t)...)
}

func unblock(t *schedule.Task) []Step {
	id := text.Word(t.ID)
	switch t.Reason {
	case job.ReasonQuestion:
		return []Step{{"orch answer " + id + " TEXT", "answer its question"}}
	case job.ReasonMessage:
		return []Step{{"orch answer " + id + " MESSAGE", "give its commit another message"}, {"orch log " + id, "see what the hook said"}}
	case job.ReasonApproval:
		return []Step{{"orch approve " + id, "let it start"}}
	case job.ReasonAttached:
		return []Step{{"orch attach " + id, "unless you are there now, take it up again; the run goes on when you leave"}}
	case job.ReasonConflict:
		return []Step{{"orch open " + id, "settle the conflict in a worktree, and commit"}}
	default:
		return []Step{{"orch log " + id, "see how far it came"}, {"orch abort " + id, "go on without it"}}
	}
}

// WorkerSteps says what a person who has just read t's work can do about it.
func WorkerSteps(run *store.Run, t *schedule.Task) []Step {
	id := text.Word(t.ID)
	switch {
	case t.SetAside(), t.Group != nil && t.Group.AwaitsPick() && t.Status != schedule.TaskFailed:
		return append(PickSteps(run, t), Step{"orch review " + text.Word(t.Group.ID), "compare the candidates"})
	case t.AwaitsVerdict():
		steps := []Step{
			{"orch review " + id + " --approve --tree " + text.ShortID(t.Result().Tree), "let this merge"},
			{"orch review " + id + " --revise TEXT", "send it back with feedback"},
			{"orch review " + id + " --reject TEXT", "refuse it"},
		}
		if t.Current().Number > 1 {
			steps = append(steps, Step{"orch review " + id + " --attempts", "see what has changed since an earlier attempt"})
		}
		return steps
	case t.Status == schedule.TaskBlocked:
		return unblock(t)
	case t.Status != schedule.TaskFailed:
		return nil
	}
	steps := append([]Step{{"orch log " + id, "see its output"}}, allowSteps(t)...)
	if t.Spec.Archetype.Writes() {
		steps = append(steps, Step{"orch open " + id, "fix it yourself in a worktree"})
	}
	return append(steps, retry(run, "try again")...)
}

// RunCommand is the command that continues run.
func RunCommand(run *store.Run) string {
	invoked := run.Invoked
	if invoked.Command != "" {
		return invoked.Command
	}
	command := "orch phase run"
	if invoked.Through != "" && run.Status != schedule.StatusPaused {
		command += " " + string(invoked.Through)
	}
	if path := text.Relative(run.Root, run.PlanPath); path == "" {
		command += " -f - <PLAN"
	} else if path != plan.DefaultFile {
		command += text.Flag("-f", path)
	}
	command += text.Flag("--target", invoked.Target) + text.Flag("--executor", invoked.Executor) + text.Flag("--worker-adapter", invoked.WorkerAdapter)
	if invoked.Jobs > 0 {
		command += " --jobs " + strconv.Itoa(invoked.Jobs)
	}
	if invoked.NoLand {
		command += " --no-land"
	}
	return command
}
