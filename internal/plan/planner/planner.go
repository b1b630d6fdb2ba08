// Package planner writes plans: from a goal, from a task list or from a preset.
//
// It schedules nothing. Planning is an ordinary run, whose plan grows by one
// worker whenever the last has passed; the steps are in content/workflows.
package planner

import (
	"bufio"
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"strings"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/git/refname"
	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/run/schedule"
	"github.com/orch/orch/internal/run/store"
	"github.com/orch/orch/phases"
)

// Planner plans in one checkout.
type Planner struct {
	Repo *git.Repo
	// Run holds the person's flags for the run, and who is told of its events.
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

func (p *Planner) config() (*plan.Plan, error) { return plan.LoadConfig(p.Repo.Top) }

// load checks a plan that is not on disk.
func (p *Planner) load(ctx context.Context, source []byte) (*plan.Loaded, error) {
	return plan.Load(plan.LoadOptions{
		Root: p.Repo.Top, File: generatedName, Source: source,
		Tracked: func() ([]string, error) { return p.Repo.Tracked(ctx) },
	})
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

func (p *Planner) target(ctx context.Context, config *plan.Plan) (string, error) {
	if target := cmp.Or(refname.Short(p.Run.Target), config.Target); target != "" {
		return target, nil
	}
	return p.Repo.CurrentBranch(ctx)
}

// standingGates are those that a plan has to state itself; see [plan.LoadGates].
func (p *Planner) standingGates(ctx context.Context, config *plan.Plan) (plan.Gates, error) {
	target, err := p.target(ctx, config)
	if err != nil {
		return plan.Gates{}, err
	}
	standing, err := plan.LoadGates(ctx, p.Repo, target)
	return standing.Gates, err
}

// find returns the run that a start with this key would continue, or nil.
func (p *Planner) find(ctx context.Context, config *plan.Plan, key string) (*store.Run, error) {
	if p.Run.Fresh {
		return nil, nil
	}
	return p.latest(ctx, config, key)
}

// latest returns the last run with this key, or nil if there is none or it was undone.
func (p *Planner) latest(ctx context.Context, config *plan.Plan, key string) (*store.Run, error) {
	target, err := p.target(ctx, config)
	if err != nil {
		return nil, err
	}
	runs := store.Of(p.Repo)
	id, err := runs.Find(store.NamedKey(key, target))
	if err != nil || id == "" {
		return nil, err
	}
	run, err := runs.Open(id)
	if err != nil || run.Status == schedule.StatusUndone {
		return nil, err
	}
	return run, nil
}

func digest(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return fmt.Sprintf("%x", sum[:4])
}
