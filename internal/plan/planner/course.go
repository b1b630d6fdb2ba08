package planner

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/orch/orch/archetypes"
	"github.com/orch/orch/content"
	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/run/schedule"
	"github.com/orch/orch/internal/run/store"
	"github.com/orch/orch/internal/text"
)

// session is what stays the same while one goal, or one change, is planned.
type session struct {
	*Planner
	Request
	config *plan.Plan
	gates  plan.Gates
	key    string
	// original is the plan that is being revised, or nil.
	original *original
	// shown is the last plan whose commands the person has seen.
	shown []byte
	// chart walks the session's workflows.
	chart func(context.Context, *course) error
}

// course is a walk through the steps, as far as the first that has not passed.
//
// It is worked out from the journal alone, and a step's brief only from the steps
// before it. So planning resumes anywhere, and never disturbs work that has passed.
type course struct {
	*session
	run     *store.Run // nil before it starts
	workers []worker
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
	// draft is the plan, as far as the answers so far give one.
	draft []byte
}

// document is one that is approved. Its text is empty if the repository has it.
type document struct{ path, text string }

func (s *session) survey(ctx context.Context, run *store.Run) (*course, error) {
	c := &course{session: s, run: run, holds: map[string]bool{always: true, whenSettled: true, whenRunning: s.Running}}
	return c, s.chart(ctx, c)
}

// state is what has become of a step, or nil if the run does not have it yet.
func (c *course) state(s *step) *schedule.Task {
	if c.run == nil {
		return nil
	}
	return c.run.Task(s.ID)
}

func (c *course) walk(ctx context.Context, steps []step) error {
	for i := 0; i < len(steps) && c.current == nil; i++ {
		if s := &steps[i]; s.When == "" || c.holds[s.When] {
			if err := c.take(ctx, s); err != nil {
				return fmt.Errorf("%s: %w", s.ID, err)
			}
		}
	}
	return nil
}

// take adds a step to the plan and, if it has passed, learns from it.
func (c *course) take(ctx context.Context, s *step) error {
	w, err := c.workerFor(s)
	if err != nil {
		return err
	}
	state := c.state(s)
	passed := state != nil && state.Status == schedule.TaskPassed
	if passed || state != nil && state.AwaitsVerdict() {
		for _, a := range state.Answers {
			c.said = append(c.said, describeAnswer(a.Question, a.Answer))
		}
		if c.faults, err = c.readAnswer(ctx, s, state.Report.Data); err != nil {
			return err
		}
	}
	if c.holds[s.Stop] {
		w.Review = append(w.Review, plan.HumanReview)
	}
	if c.workers = append(c.workers, w); !passed || len(c.faults) > 0 {
		c.current = s
		return nil
	}
	written, err := c.written(ctx, state)
	for _, d := range written {
		c.documents = append(slices.DeleteFunc(c.documents, func(old document) bool { return old.path == d.path }), d)
	}
	return err
}

func describeAnswer(question, answer string) string {
	if strings.HasPrefix(question, schedule.VerdictQuestion) {
		return answer
	}
	return fmt.Sprintf("%s (in answer to: %s)", answer, question)
}

func (c *course) written(ctx context.Context, w *schedule.Task) (documents []document, err error) {
	objects := c.Repo.Objects()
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

func (c *course) fill(template string) string { return strings.ReplaceAll(template, "{name}", c.Name) }

func (c *course) workerFor(s *step) (worker, error) {
	w := worker{task: task{ID: s.ID, Run: c.fill(s.Run)}, Archetype: archetypes.Explorer, FunctionalRole: s.Role, Review: append([]string{}, s.Review...)}
	for _, command := range s.Verification {
		w.Verification = append(w.Verification, c.fill(command))
	}
	if s.Writes == "{documents}" {
		for _, path := range c.revision.Documents {
			w.AllowedArtifacts = append(w.AllowedArtifacts, plan.Literal(path))
		}
	} else if s.Writes != "" {
		w.AllowedArtifacts = []string{c.fill(s.Writes)}
	}
	if s.Writes != "" {
		w.Archetype, w.AllowEmpty = archetypes.Builder, s.Run != ""
	}
	// An author starts from the documents before it, and an explorer gets the
	// reports of the explorers before it.
	for _, earlier := range c.workers {
		if earlier.Archetype == w.Archetype {
			w.DependsOn = append(w.DependsOn, earlier.ID)
		}
	}
	var err error
	w.Goal, err = c.brief(s)
	return w, err
}

func (c *course) brief(s *step) (string, error) {
	parts := []string{strings.TrimSpace(c.fill(s.Goal))}
	if s.Run != "" {
		return parts[0], nil
	}
	list := func(lead string, items []string) {
		if len(items) > 0 {
			parts = append(parts, lead+"\n- "+strings.Join(items, "\n- "))
		}
	}
	list("The person has said this, and it binds you:", c.said)
	list("Non-goals:", c.analysis.NonGoals)
	var paths []string
	for _, d := range c.documents {
		// An explorer's worktree holds the base, which lacks this run's documents.
		if s.Writes == "" && d.text != "" {
			parts = append(parts, "The approved document "+d.path+":\n\n"+fenced("markdown", d.text))
		} else {
			paths = append(paths, d.path)
		}
	}
	list("Read these approved documents first:", paths)
	if s.Returns == returnsRevision && c.original != nil {
		parts = append(parts, c.original.describe())
	}
	if s.Template != "" {
		template, err := content.Read(c.Repo.Top, "templates/"+s.Template)
		if err != nil {
			return "", err
		}
		parts = append(parts, "Write "+c.fill(s.Writes)+" in this form, less any section that has nothing to say:\n\n"+fenced("markdown", string(template)))
	}
	return strings.Join(parts, "\n\n"), nil
}

func fenced(language, body string) string {
	fence := "```"
	for strings.Contains(body, fence) {
		fence += "`"
	}
	return fence + language + "\n" + strings.TrimRight(body, "\n") + "\n" + fence
}

// source is the plan of the planning run itself.
func (c *course) source() ([]byte, error) {
	o := outline{Goal: c.Goal, Gates: c.gates}
	o.Workers = c.workers
	if c.original != nil {
		revised := c.original.Plan
		o.Agent, o.Agents, o.Sandbox, o.Writable, o.Land = revised.Agent, revised.Agents, revised.Sandbox, revised.Writable, revised.Land
	}
	o.BarrierRules = plan.BarrierRules{OnFailure: plan.FailureBlock, MinSuccessRatio: 1}
	// These belong to the work that is being planned.
	o.RequiredOutputs, o.FinalReview.Reviewer, o.Merge.OutputArtifacts = []string{}, []string{}, []string{}
	if !slices.ContainsFunc(c.workers, func(w worker) bool { return w.Archetype.Writes() }) {
		o.landNothing()
	} else {
		o.checkOutAll()
	}
	return o.encode()
}
