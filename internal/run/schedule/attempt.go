package schedule

import "github.com/orch/orch/internal/job"

// Stage is how far an attempt has come.
type Stage string

// The stages. An attempt goes down this list, and the last three end it.
const (
	// StageWorking means that a job is making the attempt's commit, or checking an adopted one.
	StageWorking Stage = "working"
	// StageCommitted means that the commit exists and its gates are still to run, as
	// after a crash during verification, or a change of scope.
	StageCommitted Stage = "committed"
	// StageFinished means that the job has ended, and the run, a reviewer or a person
	// has yet to rule on its result.
	StageFinished Stage = "finished"
	// StageAccepted means that the work has passed its gates and reviews, and is to be merged.
	StageAccepted Stage = "accepted"
	// StageLanded means that the work is on the target.
	StageLanded Stage = "landed"

	// StageRefused means that a gate, a reviewer or a person said no.
	StageRefused Stage = "refused"
	// StageInterrupted means that the job was stopped before it had finished.
	StageInterrupted Stage = "interrupted"
	// StageSuperseded means that the plan, an input or an answer has made the work outdated.
	StageSuperseded Stage = "superseded"
)

// Attempt is one try at a task.
type Attempt struct {
	// Number counts from 1. Work that is checked again keeps its number.
	Number int
	Stage  Stage
	// Inputs is the accepted work that the attempt started from.
	Inputs []Input
	// Change is the attempt's work, once there is a commit.
	Change job.Change
}

// Input is accepted work that a job's start commit holds.
type Input struct {
	Worker string `json:"worker"`
	Commit string `json:"commit"`
}

// stands reports whether the attempt has a result that has been neither refused nor superseded.
func (a *Attempt) stands() bool {
	return a.Stage == StageFinished || a.Stage == StageAccepted || a.Stage == StageLanded
}

// open reports whether the attempt has begun and is not over.
func (a *Attempt) open() bool {
	return a.Stage == StageWorking || a.Stage == StageCommitted || a.stands()
}

// endAttempt ends the current attempt, if it is open. A job that still runs for it is then cancelled.
func (t *Task) endAttempt(stage Stage) {
	if a := t.Current(); a.open() {
		a.Stage = stage
	}
}

func (t *Task) beginAttempt(a Attempt) {
	t.endAttempt(StageSuperseded)
	t.Attempts = append(t.Attempts, &a)
}
