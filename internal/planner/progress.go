package planner

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/orch/orch/archetypes"
	"github.com/orch/orch/content"
	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/run/schedule"
	"github.com/orch/orch/internal/run/store"
	"github.com/orch/orch/internal/text"
)

// session is what stays the same while one goal, or one change, is planned.
type session struct {
	*Planner
	Request
	repoSettings
	key string
	// original is the plan that is being revised, or nil.
	original *original
	// shown is the last plan whose commands the person has seen.
	shown []byte

	// opening are the steps that choose the workflow. Without any, it is given.
	opening []step
	given   workflow
	// existing are the documents of the steps that are skipped.
	existing []document
}

// progress is how far planning has come: the steps up to the first that has not passed.
//
// It is worked out from the journal alone, and a step's brief only from the steps
// before it. So planning resumes anywhere, and never disturbs work that has passed.
type progress struct {
	*session
	run     *store.Run // nil before it starts
	workers []plan.Worker
	// current is the step that has not passed, or nil if all have.
	current *step
	// faults says what is wrong with current's answer.
	faults []string

	holds     map[string]bool // the conditions
	flow      workflow        // that of the scale
	analysis  analysis
	revision  revision
	added     []string // the revision's tasks that the plan's file lacks
	said      []string // by the person, at earlier steps
	documents []document
	// result is the text of the plan, as far as the answers so far give one.
	result []byte
}

// document is one that is approved. Its text is empty if the repository has it.
type document struct{ path, text string }

func (s *session) readProgress(ctx context.Context, run *store.Run) (*progress, error) {
	p := &progress{
		session: s, run: run, flow: s.given, documents: slices.Clone(s.existing),
		holds: map[string]bool{always: true, whenSettled: true, whenRunning: s.Running},
	}
	if s.StartAt != "" { // that step is asked for, whatever its condition
		p.holds[cmp.Or(s.given.Steps[0].When, always)] = true
	}
	if err := p.walk(ctx, s.opening); err != nil {
		return nil, err
	}
	return p, p.walk(ctx, p.flow.Steps)
}

// state is what has become of a step, or nil if the run does not have it yet.
func (p *progress) state(s *step) *schedule.Task {
	if p.run == nil {
		return nil
	}
	return p.run.Task(s.ID)
}

func (p *progress) walk(ctx context.Context, steps []step) error {
	for i := 0; i < len(steps) && p.current == nil; i++ {
		if s := &steps[i]; s.When == "" || p.holds[s.When] {
			if err := p.take(ctx, s); err != nil {
				return fmt.Errorf("%s: %w", s.ID, err)
			}
		}
	}
	return nil
}

// take adds a step to the plan and, if it has passed, learns from it.
func (p *progress) take(ctx context.Context, s *step) error {
	w, err := p.workerFor(s)
	if err != nil {
		return err
	}
	state := p.state(s)
	passed := state != nil && state.Status == schedule.TaskPassed
	if passed || state != nil && state.AwaitsVerdict() {
		p.said = append(p.said, text.Each(state.Answers, describeAnswer)...)
		if p.faults, err = p.readAnswer(ctx, s, state.Report.Data); err != nil {
			return err
		}
	}
	if p.holds[s.Stop] {
		w.Review = append(w.Review, plan.HumanReview)
	}
	p.workers = append(p.workers, w)
	if !passed || len(p.faults) > 0 {
		p.current = s
		return nil
	}
	written, err := p.written(ctx, state)
	for _, d := range written {
		p.documents = append(slices.DeleteFunc(p.documents, func(old document) bool { return old.path == d.path }), d)
	}
	return err
}

func describeAnswer(a job.Answer) string {
	if a.AsVerdict {
		return a.Answer
	}
	return fmt.Sprintf("%s (in answer to: %s)", a.Answer, a.Question)
}

func (p *progress) written(ctx context.Context, w *schedule.Task) (documents []document, err error) {
	objects := p.Repo.Objects()
	defer objects.Close()
	for _, file := range w.Result().Files {
		if file.Status == "D" {
			continue
		}
		blob, err := objects.Read(ctx, w.Result().Commit+":"+file.Path)
		if err != nil {
			return nil, err
		}
		documents = append(documents, document{file.Path, text.Block(blob.Data)})
	}
	return documents, nil
}

func (s *session) fill(template string) string {
	return strings.ReplaceAll(template, "{name}", s.Name)
}

func (p *progress) workerFor(s *step) (plan.Worker, error) {
	w := plan.Worker{ID: s.ID, Run: p.fill(s.Run), Archetype: archetypes.Explorer, FunctionalRole: s.Role, Review: append([]string{}, s.Review...)}
	for _, command := range s.Verification {
		w.Verification = append(w.Verification, p.fill(command))
	}
	if s.Writes == "{documents}" {
		for _, path := range p.revision.Documents {
			w.AllowedArtifacts = append(w.AllowedArtifacts, plan.Literal(path))
		}
	} else if s.Writes != "" {
		w.AllowedArtifacts = []string{p.fill(s.Writes)}
	}
	if s.Writes != "" {
		w.Archetype, w.AllowEmpty = archetypes.Builder, s.Run != ""
	}
	// An author starts from the documents before it, and an explorer gets the
	// reports of the explorers before it.
	for _, earlier := range p.workers {
		if earlier.Archetype == w.Archetype {
			w.DependsOn = append(w.DependsOn, earlier.ID)
		}
	}
	var err error
	w.Goal, err = p.brief(s)
	return w, err
}

func (p *progress) brief(s *step) (string, error) {
	parts := []string{strings.TrimSpace(p.fill(s.Goal))}
	if s.Run != "" {
		return parts[0], nil
	}
	list := func(lead string, items []string) {
		if len(items) > 0 {
			parts = append(parts, lead+"\n- "+strings.Join(items, "\n- "))
		}
	}
	list("The person has said this, and it binds you:", p.said)
	list("Non-goals:", p.analysis.NonGoals)
	var paths []string
	for _, d := range p.documents {
		// An explorer's worktree holds the base, which lacks this run's documents.
		if s.Writes == "" && d.text != "" {
			parts = append(parts, "The approved document "+d.path+":\n\n"+fenced("markdown", d.text))
		} else {
			paths = append(paths, d.path)
		}
	}
	list("Read these approved documents first:", paths)
	if s.Returns == returnsRevision && p.original != nil {
		parts = append(parts, p.original.describe())
	}
	if s.Template != "" {
		template, err := content.Read(p.Repo.Top, "templates/"+s.Template)
		if err != nil {
			return "", err
		}
		parts = append(parts, "Write "+p.fill(s.Writes)+" in this form, less any section that has nothing to say:\n\n"+fenced("markdown", string(template)))
	}
	return strings.Join(parts, "\n\n"), nil
}

func fenced(language, body string) string {
	fence := text.Fence(body, "```")
	return fence + language + "\n" + strings.TrimRight(body, "\n") + "\n" + fence
}

// draft is the plan of the planning run itself.
func (p *progress) draft() plan.Draft {
	d := newDraft(p.gates, p.writes())
	d.Goal, d.Workers = p.Goal, p.workers
	if p.original != nil {
		revised := p.original.Plan
		d.Agent, d.Agents, d.Sandbox, d.Writable, d.Land = revised.Agent, revised.Agents, revised.Sandbox, revised.Writable, cmp.Or(d.Land, revised.Land)
	}
	d.BarrierRules = plan.BarrierRules{OnFailure: plan.FailureBlock, MinSuccessRatio: 1}
	// These belong to the work that is being planned.
	d.RequiredOutputs, d.FinalReview.Reviewer, d.Merge.OutputArtifacts = []string{}, []string{}, []string{}
	return d
}

func (p *progress) writes() bool {
	return slices.ContainsFunc(p.workers, func(w plan.Worker) bool { return w.Archetype.Writes() })
}
