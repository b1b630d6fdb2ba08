package schedule

import (
	"fmt"
	"slices"

	"github.com/orch/orch/archetypes"
	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/text"
)

// checks are what the plan says of how a tree is checked. A failure says
// nothing of the same tree under other checks.
type checks struct {
	// Run is a validator's command. That of any other worker judges nothing.
	Run       string
	Commands  []string
	Env       map[string]string
	Timeout   plan.Duration
	Worktrees plan.Worktrees
	Sandbox   plan.Sandbox
	Writable  []string
}

// checksOf returns t's checks or, if t is nil, those of the merged result.
func (s *State) checksOf(t *Task) checks {
	p := s.Plan
	c := checks{Commands: p.Validate, Timeout: p.Budgets.Timeout, Worktrees: p.Worktrees, Sandbox: p.Sandbox, Writable: p.Writable}
	if t == nil {
		return c
	}
	c.Commands, c.Env, c.Timeout = t.Spec.Verification, t.Spec.Env, t.Spec.Timeout
	if t.Spec.Archetype == archetypes.Validator {
		c.Run = t.Spec.Run
	}
	return c
}

// failedCheck returns the command that failed j's tree, or "" if j passed or
// failed for another cause, such as its setup.
func (j *Job) failedCheck() string {
	switch {
	case !j.ended(job.Failed):
		return ""
	case len(j.Result.Checks) > 0:
		return j.Result.Checks[len(j.Result.Checks)-1].Command
	case j.Result.Reason == job.ReasonExit, j.Result.Reason == job.ReasonTimeout:
		return j.checks.Run
	}
	return ""
}

// staysRed reports whether j failed its tree for good, so that no later pass counts.
func (s *State) staysRed(j *Job) bool {
	command := j.failedCheck()
	return command != "" && !j.couldNotRun() && !slices.Contains(s.Plan.Flaky, command) && same(j.checks, s.checksOf(s.tasks[j.Worker]))
}

// couldNotRun reports whether the shell could not find or start the command that failed j.
func (j *Job) couldNotRun() bool {
	const notExecutable, notFound = 126, 127
	code := j.Result.ExitCode
	if checks := j.Result.Checks; len(checks) > 0 {
		code = checks[len(checks)-1].ExitCode
	}
	return code == notExecutable || code == notFound
}

// JudgedTree returns the tree that a job's checks are a verdict on, given its
// result, or "" if they decide nothing about what lands.
func JudgedTree(j JobStarted, worker plan.Worker, result job.Result) string {
	switch {
	case j.Kind == job.Validate, j.Kind == job.Verify, j.Kind == job.Work && worker.Archetype == archetypes.Validator:
		return j.Tree
	case j.Kind == job.Work, j.Kind == job.Check:
		return result.Tree
	}
	return ""
}

// Failure is a job that has failed a check of its tree for good.
type Failure struct {
	*Job
	// Excused says that the target fails too, so that it says nothing about the work after all.
	Excused bool
}

// Failures returns what other runs are to know of the trees that have failed in this one.
func (s *State) Failures() []Failure {
	var failures []Failure
	for _, j := range s.Jobs {
		if s.staysRed(j) && (j.Kind != job.Validate || j == s.Validation(j.Tree)) {
			failures = append(failures, Failure{j, j.Kind == job.Validate && s.Validation(s.Base.Tree).ended(job.Failed)})
		}
	}
	return failures
}

// StaysRed reports whether t has failed for a tree that gets no second try.
func (s *State) StaysRed(t *Task) bool {
	if t.Status != TaskFailed || t.Work == nil {
		return false
	}
	return t.Reason == job.ReasonValidation && len(s.redTrees()) > 0 || s.earlierRed(t) != nil
}

// redTrees returns the merged trees that stay red. If the target is red as well,
// their failures say nothing about the work.
func (s *State) redTrees() []string {
	var trees []string
	for _, f := range s.Failures() {
		if f.Kind == job.Validate && !f.Excused {
			trees = append(trees, f.Tree)
		}
	}
	return trees
}

// earlierRed returns the job in which the tree of t's work failed for good, or nil.
func (s *State) earlierRed(t *Task) *Job {
	for _, j := range t.Jobs {
		if !s.staysRed(j) {
			continue
		}
		if t.Spec.Archetype.Writes() && j.Result.Tree == t.Result().Tree || t.Spec.Archetype == archetypes.Validator && j.Tree == t.Work.Tree {
			return j
		}
	}
	return nil
}

func redAdvice(red *Job) Noted {
	return Noted{fmt.Sprintf("a tree that has failed `%s` gets no second try; if the cause was outside the tree, list that command under `flaky` or start over with --fresh",
		text.Line(red.failedCheck()))}
}
