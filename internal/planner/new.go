package planner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/orch/orch/internal/git/refname"
	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/run/schedule"
	"github.com/orch/orch/internal/run/store"
	"github.com/orch/orch/internal/scope"
	"github.com/orch/orch/internal/text"
)

// Request is what is to be planned.
type Request struct {
	// Goal is the person's own words.
	Goal string
	// Scale overrides the analysis.
	Scale string
	// StartAt skips the steps before the one with this id.
	StartAt string
	// Name is what the documents are called. It is made from Goal if empty.
	Name string
	// Running says that the plan will run as soon as it is made.
	Running bool
}

func (r *Request) normalize() error {
	if r.Goal = strings.TrimSpace(r.Goal); r.Goal == "" {
		return errors.New("the goal is empty: say in a sentence what is to be done")
	}
	if r.Name != "" && r.Name != plan.Slug(r.Name) {
		return fmt.Errorf("--name %q cannot be part of a file's name: use %q", r.Name, plan.Slug(r.Name))
	}
	r.Name = cmp.Or(r.Name, nameOf(r.Goal))
	if err := respell(&r.Scale, scales()); err != nil {
		return fmt.Errorf("--scale: %w", err)
	}
	return nil
}

// PlanPath is where the plan for a goal is kept if it is not asked for as a
// file: among the reports, which git ignores.
func (p *Planner) PlanPath(goal string) string {
	goal = strings.TrimSpace(goal)
	return filepath.Join(store.Of(p.Repo).Root, ".orch", "runs", "plans", firstWords(goal)+"-"+digest(goal, p.Run.Target)+".yaml")
}

// keyOf is what the run that plans a goal is known by.
func keyOf(goal string) string { return "plan " + strings.TrimSpace(goal) }

// MissingDocuments lists the documents that were proposed for a goal in a pull
// request, and that the target does not hold yet.
func (p *Planner) MissingDocuments(ctx context.Context, goal string) (missing []string, err error) {
	_, target, err := plan.LoadTarget(ctx, p.Repo, p.Run.Target)
	if err != nil {
		return nil, err
	}
	run, err := findRun(p.Repo, keyOf(goal), target, false)
	if err != nil {
		return nil, err
	}
	if run == nil || run.Status != schedule.StatusProposed {
		return nil, nil
	}
	for _, w := range run.Tasks {
		for _, file := range w.Result().Files {
			ids, err := p.Repo.Lookup(ctx, refname.Branch(run.Plan.Target)+":"+file.Path)
			if err != nil {
				return nil, err
			}
			if ids[0] == "" && file.Status != "D" {
				missing = text.Distinct(missing, []string{file.Path})
			}
		}
	}
	return missing, nil
}

// New plans a goal, or goes on planning it.
func (p *Planner) New(ctx context.Context, r Request) (Outcome, error) {
	if err := r.normalize(); err != nil {
		return Outcome{}, err
	}
	settings, err := p.readSettings(ctx)
	if err != nil {
		return Outcome{}, err
	}
	s := &session{Planner: p, Request: r, repoSettings: settings, key: keyOf(r.Goal)}
	if r.StartAt == "" {
		var analysis workflow
		analysis, err = readWorkflow(p.Repo.Top, "analysis")
		s.opening = analysis.Steps
	} else {
		err = s.skipToStart(ctx)
	}
	if err != nil {
		return Outcome{}, err
	}
	return s.drive(ctx)
}

// skipToStart leaves out the analysis and the steps before StartAt, whose
// documents the target must hold.
func (s *session) skipToStart(ctx context.Context) error {
	flow, first, err := s.findStep()
	if err != nil {
		return err
	}
	target := cmp.Or(s.target, "HEAD")
	tracked, err := s.Repo.Files(ctx, target)
	if err != nil {
		return err
	}
	var existing []string
	for _, skipped := range flow.Steps[:first] {
		wanted := s.fill(skipped.Writes)
		pattern, err := scope.Compile(wanted)
		if err != nil { // the step writes nothing
			continue
		}
		found := slices.DeleteFunc(slices.Clone(tracked), func(path string) bool { return !pattern.Match(path) })
		if len(found) == 0 && skipped.When == "" && skipped.Stop != "" {
			return fmt.Errorf("--start-at %s skips %s, but %s does not hold %s: commit it, give its name with --name, or start at %[2]s",
				s.StartAt, skipped.ID, target, wanted)
		}
		existing = text.Distinct(existing, found)
	}
	s.existing = text.Each(existing, func(path string) document { return document{path: path} })
	s.given, s.given.Steps = flow, flow.Steps[first:]
	return nil
}

// findStep returns the smallest workflow that has StartAt, and its place there.
func (s *session) findStep() (flow workflow, index int, err error) {
	candidates := scales()
	if s.Scale != "" {
		candidates = []string{s.Scale}
	}
	var ids []string
	for _, scale := range candidates {
		if flow, err = readWorkflow(s.Repo.Top, scale); err != nil {
			return flow, 0, err
		}
		ids = text.Each(flow.Steps, func(s step) string { return s.ID })
		var id string
		if id, err = plan.Choose(s.StartAt, ids); err == nil {
			return flow, slices.Index(ids, id), nil
		}
	}
	if len(ids) == 0 {
		return flow, 0, fmt.Errorf("--start-at: the %s workflow has no steps", s.Scale)
	}
	return flow, 0, fmt.Errorf("--start-at: %w", err)
}
