package schedule

import "github.com/orch/orch/internal/job"

// Effect is an act on the world, or a look at it, that is safe to repeat. Each
// gives a fact. Whatever performs one may read the rest from the [State].
type Effect interface{ effect() }

// Background is an effect that takes long, so the run goes on meanwhile. Any
// other is over before the next decision.
type Background interface {
	Effect
	background()
}

type (
	// RunJob runs a job that has been started. Its last fact is [JobFinished].
	RunJob struct{ Job job.ID }
	// MergeBranch merges in the object store. Its fact is [Merged].
	MergeBranch struct {
		Worker string
		Key    MergeKey
		// Resolution is the finished Resolve job whose tree is to be the result.
		Resolution job.ID
	}
	// Notify runs the plan's notify command. Its fact is [Notified].
	Notify struct{ News int }

	// CancelJob has a [RunJob] save its work and end. It has no fact of its own.
	CancelJob struct{ Job job.ID }
	// CompareTarget looks for the run's work in the target. Its fact is the first of
	// [Landed] and [Lost] that the journal lacks, and [TargetCompared] once there is none.
	CompareTarget struct{}
	// Recover cleans up after a process that was killed, and ends its jobs unless
	// they are to be kept. Connect proves that the plan's other machines answer. Its
	// last fact is [Recovered].
	Recover struct{ KeepJobs, Connect bool }
	// FindPruned looks for the run's [State.Commits]. Its fact is [PrunedFound].
	FindPruned struct{}
	// Survey reads the run's branches. Its fact is [Surveyed].
	Survey struct{}
	// TraceBranch reads the history of Tip, a commit that was made outside the run,
	// against the target at Target. Its fact is [BranchTraced].
	TraceBranch struct{ Worker, Tip, Target string }
	// KeepFix puts a person's commit under a ref of its own. Its fact is [FixKept].
	KeepFix struct{ Worker, Commit string }
	// TraceTarget compares the target's Tip with the run's base. Its fact is [TargetTraced].
	TraceTarget struct{ Tip string }
	// Publish points the integration branch at Commit. Its fact is [Published] or,
	// if From is set and the branch is no longer there, [Surveyed].
	Publish struct{ From, Commit string }
	// FindOutputs looks for the plan's required outputs in Commit. Its fact is [OutputsFound].
	FindOutputs struct{ Commit string }
	// CommitReport commits the merge report on top of On. Its fact is [ReportCommitted].
	CommitReport struct{ On string }
	// MoveTarget moves the target and its checkouts, if it is at From. Its fact is [MoveEnded].
	MoveTarget struct{ From, To string }
	// InspectLanding finds out how far a [MoveTarget] has come. Its fact is [LandingInspected].
	InspectLanding struct{}
	// Propose pushes Commit and opens its pull request. Its fact is [Proposed].
	Propose struct{ Commit string }
)

func (RunJob) background()      {}
func (MergeBranch) background() {}
func (Notify) background()      {}

func (RunJob) effect()         {}
func (MergeBranch) effect()    {}
func (Notify) effect()         {}
func (CancelJob) effect()      {}
func (CompareTarget) effect()  {}
func (Recover) effect()        {}
func (FindPruned) effect()     {}
func (Survey) effect()         {}
func (TraceBranch) effect()    {}
func (KeepFix) effect()        {}
func (TraceTarget) effect()    {}
func (Publish) effect()        {}
func (FindOutputs) effect()    {}
func (CommitReport) effect()   {}
func (MoveTarget) effect()     {}
func (InspectLanding) effect() {}
func (Propose) effect()        {}
