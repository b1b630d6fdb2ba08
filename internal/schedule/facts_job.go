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
	// Worker is empty for Validate and for the final review.
	Worker  string `json:"worker,omitempty"`
	Attempt int    `json:"attempt,omitempty"`
	Role    string `json:"role,omitempty"`

	Start string `json:"start"`
	// Tree is Start's, where the verdict belongs to a tree.
	Tree    string     `json:"tree,omitempty"`
	Inputs  []Input    `json:"inputs,omitempty"`
	Subject job.Change `json:"subject,omitzero"`
	// Purpose says why a Validate job runs.
	Purpose Purpose `json:"purpose,omitempty"`
	// Merge is what a Resolve job is to settle.
	Merge MergeKey `json:"merge,omitzero"`
}

func (f JobStarted) apply(s *State, at time.Time) error {
	w, m := s.workers[f.Worker], s.merges[f.Merge]
	ownerless := f.Kind == job.Validate || f.Kind == job.Review && f.Worker == ""
	if s.jobs[f.ID] != nil || ownerless != (w == nil) || f.Kind == job.Resolve && m == nil {
		return fmt.Errorf("job %q does not fit the run", f.ID)
	}
	j := &Job{JobStarted: f, StartedAt: at, checks: s.checksOf(w)}
	s.jobs[f.ID], s.Jobs, s.running = j, append(s.Jobs, j), append(s.running, j)
	if w == nil {
		if f.Kind == job.Review {
			s.finalReviews[f.Role] = j
		}
		return nil
	}
	w.Jobs = append(w.Jobs, j)
	if f.Kind == job.Resolve {
		m.Resolutions = append(m.Resolutions, j)
		return nil
	}
	w.setStatus(WorkerRunning, "", "")
	w.active, w.Attempts = j, max(w.Attempts, f.Attempt)
	switch f.Kind {
	case job.Review, job.Consult:
		j.of = w.Work
	case job.Work:
		w.branchAt = ""
	}
	return nil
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
	if err != nil || j.Kind != job.Work {
		return err
	}
	w := s.workers[j.Worker]
	w.Report = f.Report
	repeated := slices.ContainsFunc(w.Handbacks, func(r job.Report) bool { return r.Summary == f.Report.Summary })
	if f.Report.Type == job.ReportHandback && !repeated {
		w.Handbacks = append(w.Handbacks, f.Report)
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
	s.running = slices.DeleteFunc(slices.Clone(s.running), func(other *Job) bool { return other == j })
	if cost := result.Usage.CostUSD; cost != nil {
		s.CostUSD += *cost
	}
	for _, text := range result.Notes {
		s.note(text)
	}

	switch w := s.workers[j.Worker]; {
	case w != nil && w.active == j:
		w.finish(j)
	case j.Kind == job.Validate && result.Outcome != job.Interrupted:
		s.validations[j.Tree] = append(s.validations[j.Tree], j)
	case j.Kind == job.Review && result.Outcome == job.Interrupted:
		delete(s.finalReviews, j.Role)
	}
	return nil
}

func (w *Worker) finish(j *Job) {
	w.active = nil
	interrupted := j.ended(job.Interrupted)
	if j.Kind == job.Work && !interrupted {
		w.branchAt = j.Result.Commit
	}
	switch {
	case j.abandoned:
	case j.Kind == job.Review && !interrupted:
		if w.reviews == nil {
			w.reviews = map[string]*Job{}
		}
		w.reviews[j.Role] = j
	case j.Kind == job.Consult && !interrupted:
		w.consulted++
	case j.Kind == job.Work || j.Kind == job.Check && !interrupted:
		w.Work, w.standing, w.saved = j, !interrupted, nil
		if j.Result.Commit != "" {
			w.carry = j.Result.Change()
		}
		if j.Result.Report.Type != "" {
			w.Report = j.Result.Report
			w.testReview = w.testReview || w.Report.RequiresTestReview
		}
		if interrupted && j.committed != nil {
			w.saved = &savedWork{j.Result.Change(), j.Inputs}
		}
	}
}
