package planner

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/orch/orch/internal/forge"
	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/run/schedule"
	"github.com/orch/orch/internal/run/store"
	"github.com/orch/orch/internal/text"
)

// revision is the plan reviser's answer.
type revision struct {
	// Tasks hold only the keys that change.
	Tasks     []task   `json:"tasks"`
	Remove    []string `json:"remove"`
	Design    string   `json:"design"`
	Documents []string `json:"documents"`
	Handbacks []ruling `json:"handbacks"`
}

// ruling says what becomes of a handback: a task, or with none, nothing.
type ruling struct {
	Number int    `json:"number"`
	Task   string `json:"task"`
	Reason string `json:"reason"`
}

// original is a plan that is to be revised, with how far it has come.
type original struct {
	*plan.Loaded
	source    []byte
	statuses  []string
	handbacks []string
}

// handbackNote starts an entry of a plan's notes that keeps a handback from being offered again.
const handbackNote = "Handback "

// Revise changes a plan, and the documents behind it, as little as the change
// allows. The outcome's Plan is for the caller to write.
func (p *Planner) Revise(ctx context.Context, loaded *plan.Loaded, change string) (Outcome, error) {
	switch change = strings.TrimSpace(change); {
	case change == "":
		return Outcome{}, errors.New("the change is empty: say in a sentence what should be different")
	case loaded.Path == "" || strings.HasSuffix(loaded.Path, ".json"):
		return Outcome{}, errors.New("only a YAML file can be revised: make one with `orch plan show -f PLAN > orch.yaml`")
	}
	settings, err := p.readSettings(ctx)
	if err != nil {
		return Outcome{}, err
	}
	flow, err := readWorkflow(p.Repo.Top, "revise")
	if err != nil {
		return Outcome{}, err
	}
	o, err := p.readOriginal(loaded)
	if err != nil {
		return Outcome{}, err
	}
	s := &session{
		Planner: p, Request: Request{Goal: change, Name: nameOf(change)}, repoSettings: settings, original: o,
		key: "revise " + loaded.Digest + " " + change, given: flow,
	}
	out, err := s.drive(ctx)
	if now, _ := os.ReadFile(loaded.Path); err == nil && out.Plan != nil && !slices.Equal(now, o.source) {
		return Outcome{}, fmt.Errorf("%s was edited meanwhile, and is left as it is: revise it again", loaded.Path)
	}
	return out, err
}

func (p *Planner) readOriginal(loaded *plan.Loaded) (o *original, err error) {
	o = &original{Loaded: loaded}
	if o.source, err = os.ReadFile(loaded.Path); err != nil {
		return nil, err
	}
	all, err := store.Of(p.Repo).All()
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(all, func(run *store.Run) bool { return run.PlanPath == loaded.Path })
	if i < 0 || all[i].Status == schedule.StatusUndone {
		return o, nil
	}
	for _, w := range all[i].Tasks {
		status := string(w.Status)
		if w.Landed() {
			status = "landed"
		}
		o.statuses = append(o.statuses, strings.TrimSuffix(w.ID+": "+status+": "+text.FirstLine(w.Detail), ": "))
		for _, report := range w.Handbacks {
			handback := describeHandback(w.ID, report)
			if !slices.ContainsFunc(loaded.Plan.Notes, func(note string) bool { return strings.HasSuffix(note, handback) }) {
				o.handbacks = append(o.handbacks, handback)
			}
		}
	}
	return o, nil
}

func describeHandback(worker string, report job.Report) string {
	handback := "from " + worker + ": " + text.Line(report.Summary)
	if len(report.Paths) > 0 {
		handback += " (" + text.Line(text.List(report.Paths, 10)) + ")"
	}
	return handback
}

// describe is the reviser's view of the plan. The values of env stay out of it.
func (o *original) describe() string {
	shown, _ := plan.EncodeYAML(o.Plan.Redacted()) // a plan holds nothing that cannot be encoded
	parts := []string{"The plan, with its defaults filled in:\n\n" + fenced("yaml", string(shown))}
	if len(o.statuses) == 0 {
		return parts[0] + "\n\nIt has not been run."
	}
	parts = append(parts, "How far it has come:\n- "+strings.Join(o.statuses, "\n- "))
	for i, handback := range o.handbacks {
		parts = append(parts, fmt.Sprintf("Handback %d, %s", i+1, handback))
	}
	return strings.Join(parts, "\n\n")
}

func (p *progress) readRevision(ctx context.Context) (faults []string, err error) {
	if p.original == nil {
		return nil, errors.New("`returns: revision` belongs in the revise workflow")
	}
	sizes, err := p.Repo.FileSizes(ctx, p.run.Base.Tree)
	if err != nil {
		return nil, err
	}
	p.holds[whenDocsChange] = len(p.revision.Documents) > 0
	for _, path := range p.revision.Documents {
		if _, exists := sizes[path]; !exists || !strings.HasSuffix(path, ".md") {
			faults = append(faults, fmt.Sprintf("documents: %q is not a Markdown file of the repository", path))
		}
	}
	editor, err := plan.NewEditor(p.original.Path, p.original.source)
	if err != nil {
		return nil, err
	}
	faults = slices.Concat(faults, checkSizes(p.revision.Tasks, sizes), p.editWorkers(editor), p.editPlan(editor))
	if p.result, err = editor.Bytes(); err != nil {
		return nil, err
	}
	_, found, err := p.checkPlan(ctx, p.result)
	if err != nil {
		return nil, err
	}
	// What the person's own plan is warned of is not the reviser's to correct.
	before, err := p.original.Lint()
	found = slices.DeleteFunc(found, func(fault string) bool {
		return slices.ContainsFunc(before, func(old plan.Problem) bool { return old.Message == fault })
	})
	return append(faults, found...), err
}

// closingID is the builder that stays behind all others, if the plan has it.
const closingID = "quality-fixer"

func (p *progress) editWorkers(editor *plan.Editor) (faults []string) {
	closing := task{ID: closingID, DependsOn: editor.List(closingID, "depends_on"), AllowedArtifacts: editor.List(closingID, "allowed_artifacts")}
	for _, id := range p.revision.Remove {
		if !editor.Has(id) {
			faults = append(faults, fmt.Sprintf("remove: the plan's file has no worker %q", id))
		}
		editor.RemoveWorker(id)
		closing.DependsOn = slices.DeleteFunc(closing.DependsOn, func(other string) bool { return other == id })
	}
	for _, t := range p.revision.Tasks {
		if !editor.Has(t.ID) {
			faults = slices.Concat(faults, checkProvable([]task{t}), p.checkIsNew(editor, t.ID))
			p.added = append(p.added, t.ID)
			closing.DependsOn = append(closing.DependsOn, t.ID)
		}
		if !slices.Contains(editor.List(t.ID, "goal"), t.Goal) { // one that it repeats may be the person's
			t.Goal = forge.KeepOpen(t.Goal)
		}
		editor.SetWorker(t.ID, closingID, t)
		closing.AllowedArtifacts = text.Distinct(closing.AllowedArtifacts, t.AllowedArtifacts)
	}
	if editor.Has(closingID) {
		editor.SetWorker(closingID, "", closing)
	}
	return faults
}

// checkIsNew refuses to take one of a foreach's workers, which the file does not
// name, for a new task.
func (p *progress) checkIsNew(editor *plan.Editor, id string) []string {
	if !slices.ContainsFunc(p.original.Plan.Workers, func(w plan.Worker) bool { return w.ID == id && w.Env[plan.ItemVariable] != "" }) {
		return nil
	}
	for end := len(id) - 1; end > 0; end-- {
		if parent := id[:end]; id[end] == '-' && editor.Has(parent) {
			return []string{fmt.Sprintf("task %q comes of the foreach of %q: change that task, in which {item} and $ORCH_ITEM stand for the item", id, parent)}
		}
	}
	return nil
}

func (p *progress) editPlan(editor *plan.Editor) (faults []string) {
	changed := outline{Design: p.revision.Design}
	for i, handback := range p.original.handbacks {
		switch r := p.ruling(i); {
		case r.Number == 0:
			faults = append(faults, fmt.Sprintf("handbacks: nothing is said of number %d", i+1))
		case r.Task == "":
			changed.Notes = append(changed.Notes, handbackNote+"dropped, "+handback)
		case !editor.Has(r.Task):
			faults = append(faults, fmt.Sprintf("handbacks: number %d goes to %q, which is no task", i+1, r.Task))
		default:
			changed.Notes = append(changed.Notes, handbackNote+"taken up by "+r.Task+", "+handback)
		}
	}
	if len(changed.Notes) > 0 {
		changed.Notes = slices.Concat(p.original.Plan.Notes, changed.Notes)
	}
	editor.Set(changed)
	return faults
}

// ruling returns what the reviser says of the handback with the given index, or the zero value.
func (p *progress) ruling(index int) ruling {
	for _, r := range p.revision.Handbacks {
		if r.Number == index+1 {
			return r
		}
	}
	return ruling{}
}

func (p *progress) showRevision() {
	var changed, added, handbacks []string
	for _, t := range p.revision.Tasks {
		shown, _ := plan.EncodeYAML(t) // a task holds nothing that cannot be encoded
		if slices.Contains(p.added, t.ID) {
			added = append(added, string(shown))
		} else {
			changed = append(changed, string(shown))
		}
	}
	for i, handback := range p.original.handbacks {
		r := p.ruling(i)
		fate := "drop it"
		if r.Task != "" {
			fate = "task " + r.Task
		}
		handbacks = append(handbacks, strings.TrimSuffix(fmt.Sprintf("%s\nProposed: %s; %s", handback, fate, r.Reason), "; "))
	}
	p.showList("Changed tasks", changed)
	p.showList("New tasks", added)
	p.showList("Removed tasks", p.revision.Remove)
	if p.revision.Design != "" {
		p.showList("A new design, for which every worker will run again", []string{p.revision.Design})
	}
	p.showList("Documents to update", p.revision.Documents)
	p.showList("Handbacks", handbacks)
}
