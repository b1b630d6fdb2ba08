package schedule

import (
	"time"

	"github.com/orch/orch/internal/plan"
)

// process is what the process that holds the run has been asked to do, and what
// it has seen of the repository. Its facts are not [Stored]: the next process is
// asked anew, and looks for itself. A nil field has not been looked at, or is outdated.
type process struct {
	Asked
	interrupted *Interrupted
	compared    bool
	recovered   bool
	// working is set once a job has started or ended, or a merge has.
	working bool

	pruned   *PrunedFound
	survey   *Surveyed
	branches map[TraceBranch]BranchTraced
	keptFix  FixKept
	target   TargetTraced

	outputs   OutputsFound
	report    ReportCommitted
	proposing string
	pushes    map[PreparePush]PushPrepared
	move      *MoveEnded
	landing   *LandingInspected
	queue     membership
	// drafts has what the last look at unfinished work found, and the round of the next.
	drafts DraftsCompared

	// ended counts the jobs, other than checks, that have ended. While it is below quietUntil, none has for [Patience].
	ended, quietUntil int
	// news counts the occasions for the notify command, and notified those that it has had.
	news, notified int
}

var _ = []Fact{
	Asked{}, Interrupted{}, TargetCompared{}, Recovered{}, PrunedFound{}, Surveyed{}, BranchTraced{}, FixKept{},
	TargetTraced{}, OutputsFound{}, ReportCommitted{}, MoveEnded{}, LandingInspected{}, Notified{}, TimeUp{},
	QueueVisited{}, QueueStirred{}, BatchSettled{}, QueueLeft{}, DraftsCompared{}, PushPrepared{},
}

// timePassed forgets what a job, or a person meanwhile, may have changed.
func (p *process) timePassed() { p.working, p.survey = true, nil }

// Asked is a process taking hold of the run.
type Asked struct {
	// Resume has a run that has stopped, or was killed, go on. A process that has
	// started the run needs none.
	Resume bool
	// WindDown only saves what a killed process left and, if the run has been aborted, ends it.
	WindDown bool
	// Retry gives the tasks that did not pass their attempts again.
	Retry bool
	// Plan is the plan as it is now, as the journal would store it. It is nil
	// once the run has it.
	Plan    *plan.Plan
	Invoked Invocation
	// Propose sends the result to a pull request. Target is then the remote's.
	Propose bool
	// ProposeAs overrides how the plan has the result proposed.
	ProposeAs plan.PullRequest
	// AsShown lands only the code that the person was shown when the run last stopped.
	AsShown bool
	// Growing says that tasks will be added, so a pause is no news.
	Growing bool
	// DropAdded retires the tasks that requests have added and Plan does not list.
	DropAdded bool
	// Notes are for the person.
	Notes []string

	// Target is where the target is, and Branches where each `branch` of the plan is, by worker.
	Target   string
	Branches map[string]string
}

func (f Asked) apply(s *State, _ time.Time) error {
	s.process = process{Asked: f}
	if f.Plan != nil && same(s.Plan, s.WithAdded(f.Plan)) {
		s.process.Plan = nil
	}
	return nil
}

// Interrupted is the process being told to stop or, with a Detail, an effect having failed.
type Interrupted struct{ Detail string }

func (f Interrupted) apply(s *State, _ time.Time) error {
	if s.process.interrupted == nil {
		s.process.interrupted, s.process.landing = &f, nil
	}
	return nil
}

// TargetCompared says that the journal agrees with the target on what has landed.
type TargetCompared struct{}

func (TargetCompared) apply(s *State, _ time.Time) error {
	s.process.compared = true
	return nil
}

// Recovered says that nothing of an earlier process is left at work.
type Recovered struct{}

func (Recovered) apply(s *State, _ time.Time) error {
	s.process.recovered, s.process.working, s.process.survey = true, false, nil
	return nil
}

// PrunedFound lists the run's commits that git has collected.
type PrunedFound struct{ Commits []string }

func (f PrunedFound) apply(s *State, _ time.Time) error {
	s.process.pruned = &f
	return nil
}

// Surveyed is where the run's branches are.
type Surveyed struct {
	// Branches has the tip of each task's branch, by worker.
	Branches    map[string]string
	Integration IntegrationBranch
}

// IntegrationBranch is the branch that holds the merged result, as it was found.
type IntegrationBranch struct {
	Tip string
	// OnTarget says that the run's base holds Tip.
	OnTarget bool
	// Checkout is the worktree that has it checked out, or "".
	Checkout string
}

func (f Surveyed) apply(s *State, _ time.Time) error {
	s.process.survey = &f
	return nil
}

// BranchTraced is the history of a commit that was made outside the run.
type BranchTraced struct {
	TraceBranch
	// Commits are those that it holds and the target does not.
	Commits []string
	// Since is the latest of [State.SquashedAncestors] that it holds, or "" if
	// git's merge base is later.
	Since string
	// Empty says that it changes nothing since that merge base.
	Empty bool
	// Unpulled describes the commits that it has from the target's upstream, and the target lacks.
	Unpulled []string
}

func (f BranchTraced) apply(s *State, _ time.Time) error {
	if s.process.branches == nil {
		s.process.branches = map[TraceBranch]BranchTraced{}
	}
	s.process.branches[f.TraceBranch] = f
	return nil
}

// FixKept is a person's commit being safe from the next move of its branch.
type FixKept KeepFix

func (f FixKept) apply(s *State, _ time.Time) error {
	s.process.keptFix = f
	return nil
}

// TargetTraced is how the target differs from the run's base.
type TargetTraced struct {
	Tip Snapshot
	// Descends says that Tip holds the base. Gained then describes the commits after it.
	Descends bool
	Gained   []string
	// WorkerCommit is a commit that Tip has gained and that a worker made by itself, or "".
	WorkerCommit string
}

func (f TargetTraced) apply(s *State, _ time.Time) error {
	s.process.target = f
	return nil
}

// OutputsFound names the required outputs that Commit lacks.
type OutputsFound struct {
	Commit  string
	Missing []string
}

func (f OutputsFound) apply(s *State, _ time.Time) error {
	s.process.outputs = f
	return nil
}

// ReportCommitted is the merge report having been committed on top of On.
type ReportCommitted struct {
	On     string
	Result Snapshot
}

func (f ReportCommitted) apply(s *State, _ time.Time) error {
	s.process.report = f
	return nil
}

// MoveEnded is how a [MoveTarget] went.
type MoveEnded struct {
	// Tip is where the target is now; "" if it is gone.
	Tip string
	// Arrived says that Tip holds what was to land.
	Arrived bool
	// Obstacle says what of the person's kept a checkout from following.
	Obstacle string
}

func (f MoveEnded) apply(s *State, _ time.Time) error {
	s.process.move, s.process.Target, s.process.landing = &f, f.Tip, nil
	return nil
}

// LandingInspected is how far an announced landing has come.
type LandingInspected struct {
	// Begun says that a checkout may be locked, or half updated.
	Begun bool
	// Tip is where the target is; "" if it is gone.
	Tip string
}

func (f LandingInspected) apply(s *State, _ time.Time) error {
	s.process.landing = &f
	return nil
}

// Notified is the notify command having run.
type Notified Notify

func (f Notified) apply(s *State, _ time.Time) error {
	s.process.notified = max(s.process.notified, f.News)
	return nil
}
