package schedule

import (
	"fmt"
	"slices"
	"time"

	"github.com/orch/orch/internal/job"
)

// JobStarted is the decision to run a job; [State.Describe] spells it out.
type JobStarted struct {
	ID   job.ID   `json:"job"`
	Kind job.Kind `json:"kind"`
	// Worker is empty for Validate, for the final review, and for a Consult that is to pick among the candidates of Group.
	Worker  string `json:"worker,omitempty"`
	Group   string `json:"group,omitempty"`
	Attempt int    `json:"attempt,omitempty"`
	// Returns is as in [job.Job].
	Returns int    `json:"returns,omitempty"`
	Role    string `json:"role,omitempty"`

	Start string `json:"start"`
	// Tree is Start's, where the verdict belongs to a tree.
	Tree    string     `json:"tree,omitempty"`
	Inputs  []Input    `json:"inputs,omitempty"`
	Subject job.Change `json:"subject,omitzero"`
	// Replays is the tree of the earlier work whose diff a Check's Subject has.
	Replays string `json:"replays,omitempty"`
	// Spare marks Work that mends Subject ahead of its refusal, and leaves the task as it is.
	Spare bool `json:"spare,omitempty"`
	// Purpose says why a Validate job runs, or that a Verify job is of the base.
	Purpose Purpose `json:"purpose,omitempty"`
	// SharedBy is another run's job whose result this one takes, instead of running.
	SharedBy JobRef `json:"shared_by,omitzero"`
	// Verified is the job in which a Validate job's tree has passed the same commands.
	Verified job.ID `json:"verified,omitempty"`
	// Merge is what a Resolve job is to settle.
	Merge MergeKey `json:"merge,omitzero"`
}

func (f JobStarted) apply(s *State, at time.Time) error {
	t, g, m := s.tasks[f.Worker], s.groups[f.Group], s.merges[f.Merge]
	ownerless := f.Kind == job.Validate || f.Kind == job.Review && f.Worker == "" || g != nil
	if s.jobs[f.ID] != nil || ownerless != (t == nil) || f.Kind == job.Resolve && m == nil {
		return fmt.Errorf("job %q does not fit the run", f.ID)
	}
	j := &Job{JobStarted: f, StartedAt: at, index: len(s.Jobs), targetTree: s.Base.Tree, checks: s.checksOf(t)}
	s.jobs[f.ID], s.Jobs, s.running = j, append(s.Jobs, j), append(s.running, j)
	s.process.timePassed()
	switch {
	case g != nil:
		g.Jobs, g.asked = append(g.Jobs, j), PickAsked{}
	case t == nil && f.Kind == job.Review:
		s.finalReviews[f.Role] = j
	case f.Kind == job.Resolve:
		t.Jobs, m.Resolutions = append(t.Jobs, j), append(m.Resolutions, j)
	case f.Spare:
		t.spares = append(t.spares, j)
	case f.Kind == job.Verify: // it judges a merge, and leaves the task as it is
	case t != nil:
		t.record(f)
		t.Jobs, t.active, j.attempt = append(t.Jobs, j), j, t.Current()
	}
	return nil
}

func (f JobStarted) change(t *Task) {
	t.setStatus(TaskRunning, "", "")
	if f.movesBranch() {
		t.branchTip = ""
	}
	if f.Kind == job.Work || f.Kind == job.Check && t.Current().Stage != StageCommitted {
		t.beginAttempt(Attempt{Number: f.Attempt, Stage: StageWorking, Inputs: f.Inputs})
	}
}

func (s *State) runningJob(id job.ID) (*Job, error) {
	if j := s.jobs[id]; j != nil && j.Result == nil {
		return j, nil
	}
	return nil, fmt.Errorf("job %q is not running", id)
}

// Reported is a typed report from a running job.
type Reported struct {
	Job    job.ID     `json:"job"`
	Report job.Report `json:"report"`
}

func (f Reported) apply(s *State, _ time.Time) error {
	j, err := s.runningJob(f.Job)
	if err != nil {
		return err
	}
	if j.Kind != job.Work || j.Spare {
		return nil
	}
	t := s.tasks[j.Worker]
	t.Report = f.Report
	repeated := slices.ContainsFunc(t.Handbacks, func(r job.Report) bool { return r.Summary == f.Report.Summary })
	if f.Report.Type == job.ReportHandback && !repeated {
		t.Handbacks = append(t.Handbacks, f.Report)
	}
	return nil
}

// Committed is finished work whose verification is still to come.
type Committed struct {
	Job    job.ID     `json:"job"`
	Result job.Result `json:"result"`
}

func (f Committed) apply(s *State, _ time.Time) error {
	j, err := s.runningJob(f.Job)
	if err == nil {
		j.committed = &f.Result
	}
	return err
}

// JobFinished is a job's result.
type JobFinished struct {
	Job    job.ID     `json:"job"`
	Result job.Result `json:"result"`
}

func (f JobFinished) apply(s *State, at time.Time) error {
	j, err := s.runningJob(f.Job)
	if err != nil {
		return err
	}
	result := f.Result
	if result.Outcome == job.Interrupted && j.committed != nil {
		result = *j.committed
		result.Outcome = job.Interrupted
	}
	j.Result, j.FinishedAt = &result, at
	if j.Kind != job.Validate {
		s.process.ended++
	}
	s.process.timePassed()
	s.running = slices.DeleteFunc(slices.Clone(s.running), func(other *Job) bool { return other == j })
	if cost := result.Usage.CostUSD; cost != nil {
		s.CostUSD += *cost
	}
	for _, text := range slices.Concat(result.Notes, result.Denials) {
		s.note(text)
	}

	switch t := s.tasks[j.Worker]; {
	case t != nil && t.active == j:
		t.finish(j)
	case j.Kind == job.Validate && result.Outcome != job.Interrupted && !j.disputesBatch():
		s.validations[j.Tree] = append(s.validations[j.Tree], j)
	case j.Kind == job.Verify && result.Outcome != job.Interrupted:
		s.verifications[verified{j.Worker, j.Tree}] = j
	case j.Kind == job.Review && result.Outcome == job.Interrupted:
		delete(s.finalReviews, j.Role)
	}
	return nil
}

func (t *Task) finish(j *Job) {
	t.active = nil
	interrupted := j.ended(job.Interrupted)
	if j.movesBranch() && !interrupted {
		t.branchTip = j.Result.Commit
	}
	switch {
	case j.abandoned():
	case j.Kind == job.Work || !interrupted:
		t.record(jobEnded{j})
	case j.attempt.Stage == StageWorking:
		j.attempt.Stage = StageInterrupted
	}
}

// jobEnded is a job of the current attempt having left a result that counts.
type jobEnded struct{ *Job }

func (f jobEnded) change(t *Task) {
	if f.reads() {
		return
	}
	t.Work, f.attempt.Change = f.Job, f.Result.Change()
	if f.Result.Report.Type != "" {
		t.Report = f.Result.Report
	}
	switch {
	case !f.ended(job.Interrupted):
		f.attempt.Stage = StageFinished
	case f.committed != nil:
		f.attempt.Stage = StageCommitted
	default:
		f.attempt.Stage = StageInterrupted
	}
}
