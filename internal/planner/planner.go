// Package planner writes plans: from a goal, from a task list or from a preset.
//
// It schedules nothing. Planning is an ordinary run, to which a request adds
// a task whenever the last has passed; the steps are in content/workflows.
package planner

import (
	"bufio"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"strings"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/run/store"
	"github.com/orch/orch/phases"
)

// Planner plans in one checkout.
type Planner struct {
	Repo *git.Repo
	// Run holds the person's flags for the run, and OnEvent, which planning needs.
	Run phases.Options
	// Yes approves every stop.
	Yes bool
	// Out is where stops are shown.
	Out io.Writer
	// In holds the person's replies. Without it, a stop ends the run as waiting.
	In *bufio.Reader
}

// Outcome is how planning ended.
type Outcome struct {
	phases.Result
	// Plan is the plan's text. It is nil unless planning has finished.
	Plan []byte
	// Stop is the step that waits for approval, if one does.
	Stop string
	// Documents are the paths that planning wrote.
	Documents []string
}

// load checks a plan that is not on disk.
func (p *Planner) load(ctx context.Context, source []byte) (*plan.Loaded, error) {
	opts := plan.In(ctx, p.Repo)
	opts.File, opts.Source = generatedName, source
	return plan.Load(opts)
}

// generatedName is what errors call a plan that is not on disk.
const generatedName = "<plan>"

// Describe shows a plan that is not on disk, with its commands.
func (p *Planner) Describe(ctx context.Context, w io.Writer, source []byte) error {
	loaded, err := p.load(ctx, source)
	if err != nil {
		return err
	}
	return plan.Describe(w, loaded, true)
}

// repoSettings are what the repository says of the work that is planned.
type repoSettings struct {
	configured *plan.Plan
	target     string
	// gates are those that a plan has to state itself; see [plan.LoadGates].
	gates plan.Gates
}

func (p *Planner) readSettings(ctx context.Context) (s repoSettings, err error) {
	if s.configured, s.target, err = plan.LoadTarget(ctx, p.Repo, p.Run.Target); err != nil {
		return s, err
	}
	standing, err := plan.LoadGates(ctx, p.Repo, s.target)
	s.gates = standing.Gates
	return s, err
}

// newDraft starts the plan of a run that writes documents, or only reads.
func newDraft(gates plan.Gates, writes bool) plan.Draft {
	d := plan.Draft(gates.Over(plan.Plan{}))
	if writes {
		d.Worktrees.Sparse = []string{} // a configured sparse checkout need not cover documents
	} else {
		d.Validate, d.RequiredOutputs, d.Land = []string{}, []string{}, plan.LandLocal // nothing lands
	}
	return d
}

// findRun returns the run that a start with this key would continue, or nil.
func findRun(repo *git.Repo, key, target string, fresh bool) (*store.Run, error) {
	if fresh {
		return nil, nil
	}
	runs := store.Of(repo)
	id, err := runs.Find(store.NamedKey(key, target))
	if err != nil {
		return nil, err
	}
	if id == "" {
		return nil, nil
	}
	run, err := runs.Open(id)
	return run.UnlessUndone(), err
}

func digest(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return fmt.Sprintf("%x", sum[:4])
}
