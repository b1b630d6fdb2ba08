package planner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/orch/orch/archetypes"
	"github.com/orch/orch/content"
	"github.com/orch/orch/internal/git/refname"
	"github.com/orch/orch/internal/guard"
	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/job/agent/brief"
	"github.com/orch/orch/internal/job/agent/settings"
	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/run/schedule"
	"github.com/orch/orch/internal/run/store"
	"github.com/orch/orch/internal/text"
	"github.com/orch/orch/phases"
)

// PresetRequest asks for a run of a preset.
type PresetRequest struct {
	Name, Topic, Branch string
	// Mode is an orchestration mode, or "" or "auto" for the preset's own.
	Mode string
	// MaxWorkers keeps the first so many of the pool; 0 is the preset's own number.
	MaxWorkers int
}

// synthesizerID is the worker of a preset that brings the others' findings together.
const synthesizerID = "synthesis"

// preset is an entry of the capability map, with a file of content/presets over it.
type preset struct {
	DefaultMode       string            `json:"default_mode" is:"mode"`
	AdapterPreference map[string]string `json:"adapter_preference"`
	PartitionStrategy string            `json:"partition_strategy"`
	MaxWorkers        int               `json:"max_workers" is:"positive"`
	WorkerPool        []string          `json:"worker_pool" is:"id"`
	MergePolicy       plan.Policy       `json:"merge_policy" is:"policy"`
	BarrierRules      plan.BarrierRules `json:"barrier_rules"`

	Goal           string            `json:"goal"`
	Constraints    []string          `json:"constraints"`
	ReadsBranch    bool              `json:"reads_branch"`
	WorkerRoot     string            `json:"worker_root"`
	StopConditions []string          `json:"stop_conditions"`
	Briefs         map[string]string `json:"briefs"`
	Synthesis      struct {
		Goal   string `json:"goal"`
		Output string `json:"output"`
	} `json:"synthesis"`
	FinalReview []string `json:"final_review"`
}

// presetNames lists the built-in presets.
func presetNames() (names []string) {
	for _, file := range content.Names() {
		if path.Dir(file) == "presets" {
			names = append(names, strings.TrimSuffix(path.Base(file), ".yaml"))
		}
	}
	return names
}

func readPreset(root, name string) (p preset, err error) {
	const mapFile = "standards/mcp-agent-capability-map.yaml"
	var capabilities struct {
		Presets map[string]preset `json:"worker_orchestration_config"`
	}
	data, err := content.Read("", mapFile)
	if err = cmp.Or(err, plan.Decode(mapFile, data, &capabilities)); err != nil {
		return p, err
	}
	file := "presets/" + name + ".yaml"
	if data, err = content.Read(root, file); errors.Is(err, fs.ErrNotExist) {
		_, err = plan.Choose(name, presetNames())
		return p, fmt.Errorf("--preset: %w", err)
	} else if err != nil {
		return p, err
	}
	p = capabilities.Presets[name]
	if err := plan.Decode(file, data, &p); err != nil {
		return p, err
	}
	if len(p.WorkerPool) == 0 || p.Synthesis.Goal == "" || (p.WorkerRoot == "") != (p.Synthesis.Output == "") {
		return p, fmt.Errorf("%s needs a worker_pool and a synthesis.goal, and either both or neither of worker_root and synthesis.output", file)
	}
	for _, id := range p.WorkerPool {
		if p.Briefs[id] == "" {
			return p, fmt.Errorf("%s: briefs has nothing for %s", file, id)
		}
	}
	return p, nil
}

// swarm is a preset that is being made into a plan.
type swarm struct {
	preset
	asked PresetRequest
	plan  plan.Draft
	runID string
	// commit is the tip of the branch that is read, if one is, and target is that of its base.
	commit, target string
	// landings are those of the run that is being continued.
	landings []schedule.Landed
}

// Preset returns the options that run a preset, or go on with its run.
func (p *Planner) Preset(ctx context.Context, r PresetRequest) (opts phases.Options, err error) {
	r.Name, _ = plan.Choose(r.Name, presetNames()) // any other may be the repository's own
	s := swarm{asked: r}
	if s.preset, err = readPreset(p.Repo.Top, r.Name); err != nil {
		return opts, err
	}
	repo, err := p.readSettings(ctx)
	if err != nil {
		return opts, err
	}
	s.plan = newDraft(repo.gates, s.WorkerRoot != "")
	subject, err := p.settleSubject(ctx, &s)
	if err != nil {
		return opts, err
	}
	if err := s.settleMode(); err != nil {
		return opts, err
	}

	opts = p.Run
	opts.File, opts.Key = "<preset "+r.Name+">", "preset "+r.Name+" "+subject
	if s.ReadsBranch && s.WorkerRoot == "" {
		if opts.Target, err = p.standInTarget(ctx, repo.target); err != nil {
			return opts, err
		}
	}
	run, err := findRun(p.Repo, opts.Key, cmp.Or(refname.Short(opts.Target), repo.target), opts.Fresh)
	if err != nil {
		return opts, err
	}
	// The workers' paths hold the run's id, so a new run's is chosen here.
	s.runID = store.Of(p.Repo).NewID()
	if run != nil {
		s.runID, s.landings = run.ID, run.Landings
	}
	opts.NewRunID = s.runID
	if repo.configured.WorkerAdapter == plan.Auto {
		s.plan.WorkerAdapter = s.AdapterPreference[cmp.Or(p.Run.Executor, repo.configured.Agent)]
	}
	if err := s.compose(p.Repo.Top); err != nil {
		return opts, err
	}
	opts.Source, err = s.plan.Source()
	return opts, err
}

// standInTarget returns a target for a run that lands nothing. Any local branch
// will do, so a review works against origin/main, and on a detached HEAD.
func (p *Planner) standInTarget(ctx context.Context, target string) (string, error) {
	local, err := p.Repo.Refs(ctx, refname.Branches)
	if len(local) > 0 && local[refname.Branch(target)] == "" {
		return refname.Short(slices.Min(slices.Collect(maps.Keys(local)))), err
	}
	return target, err
}

// settleSubject finds what the swarm is to study, and returns what its run is known by.
func (p *Planner) settleSubject(ctx context.Context, s *swarm) (string, error) {
	topic := strings.TrimSpace(s.asked.Topic)
	switch {
	case !s.ReadsBranch && s.asked.Branch != "":
		return "", fmt.Errorf("the preset %s reads no branch: drop --branch", s.asked.Name)
	case !s.ReadsBranch && topic == "":
		return "", fmt.Errorf("the preset %s needs a subject: give it with --topic TEXT", s.asked.Name)
	case !s.ReadsBranch:
		s.plan.Topic = topic
		return topic, nil
	}
	subject, err := guard.Resolve(ctx, p.Repo, guard.Request{Branch: s.asked.Branch, Base: p.Run.Target})
	if err != nil {
		return "", err
	}
	commit := subject.Inspect.Commit
	base, err := p.Repo.MergeBase(ctx, subject.Inspect.Base, commit)
	if err != nil {
		return "", err
	}
	if base == "" {
		return "", fmt.Errorf("%s shares no history with %s: name its base with --target, or fetch more of a shallow clone", subject.Branch, subject.Base)
	}
	diff, err := brief.Diff(ctx, p.Repo.Dir(), base, commit)
	if err != nil {
		return "", err
	} else if diff == "" {
		return "", fmt.Errorf("%s changes nothing against %s: name the branch to review with --branch", subject.Branch, subject.Base)
	}
	if err := settings.CheckCheckout(ctx, p.Repo, job.Change{Base: base, Commit: commit}, ".orch"); err != nil {
		return "", err
	}
	s.plan.Topic, s.commit, s.target = subject.Branch, commit, subject.Inspect.Base
	if topic != "" {
		s.plan.Constraints = []string{"The person asks you to attend to this: " + topic}
	}
	holds := "the branch, with the change made"
	if s.WorkerRoot != "" { // builders, whose work must merge into the target
		holds = "the run's target, which may lack it; `git show " + commit + ":PATH` prints a file as the branch has it"
	}
	s.plan.Design = "The change is below. Your worktree holds " + holds + ".\n\n" + fenced("diff", text.Exact(diff))
	return base + " " + commit + " " + topic, nil
}

func (s *swarm) settleMode() error {
	mode, err := plan.Choose(cmp.Or(s.asked.Mode, plan.Auto), []string{plan.Auto, plan.ModeNone, plan.ModeDelegated, plan.ModeSwarm})
	if err != nil {
		return fmt.Errorf("--worker-mode: %w", err)
	}
	if mode == plan.Auto {
		mode = cmp.Or(s.DefaultMode, plan.ModeDelegated)
	}
	s.plan.OrchestrationMode = mode
	limit := cmp.Or(s.asked.MaxWorkers, s.MaxWorkers, len(s.WorkerPool))
	s.WorkerPool = s.WorkerPool[:min(limit, len(s.WorkerPool))]
	return nil
}

func (s *swarm) fill(template, id string) string {
	topic := s.plan.Topic
	return strings.TrimSpace(strings.NewReplacer("{topic}", topic, "{name}", ownName(plan.Slug(topic), topic), "{run}", s.runID, "{id}", id).Replace(template))
}

func (s *swarm) compose(root string) error {
	s.plan.Goal, s.plan.TaskID = s.fill(s.Goal, ""), s.asked.Name
	s.plan.Constraints = text.Distinct(s.Constraints, s.plan.Constraints)
	s.plan.BarrierRules, s.plan.Merge.Policy = s.BarrierRules, s.MergePolicy
	s.plan.FinalReview.Reviewer = append([]string{}, s.FinalReview...)

	synthesizer := plan.Worker{ID: synthesizerID, Goal: s.fill(s.Synthesis.Goal, synthesizerID), Review: []string{}}
	if s.plan.OrchestrationMode == plan.ModeNone {
		synthesizer.Goal += "\n\nThere are no other workers. First do each of these yourself:"
		synthesizer.StopConditions = s.StopConditions
		for _, id := range s.WorkerPool {
			synthesizer.Goal += "\n\n" + s.fill(s.Briefs[id], id)
		}
	} else {
		for _, id := range s.WorkerPool {
			s.plan.Workers = append(s.plan.Workers, s.member(id))
		}
		// Work that has landed is done again only if its brief changes.
		if gaps := s.landedGaps(); len(gaps) > 0 && s.WorkerRoot != "" {
			synthesizer.Goal += "\n\nBring the existing file up to date with any work that has come in since.\n" + strings.Join(gaps, "\n")
			synthesizer.AllowEmpty = true
		}
	}
	if output := s.fill(s.Synthesis.Output, ""); output != "" {
		synthesizer.Archetype, synthesizer.AllowedArtifacts, s.plan.RequiredOutputs = archetypes.Synthesizer, []string{output}, []string{output}
	} else {
		// A synthesizer is told the policy by its archetype, which an explorer is not.
		policy, err := content.Read(root, "roles/parts/"+string(cmp.Or(s.MergePolicy, plan.PolicyConflictMatrix))+".md")
		if err != nil {
			return err
		}
		synthesizer.Archetype, synthesizer.Goal = archetypes.Explorer, synthesizer.Goal+"\n\n"+strings.TrimSpace(string(policy))
		synthesizer.Reads, synthesizer.SettingsFrom = s.commit, s.target
		for i, w := range s.plan.Workers {
			s.plan.Workers[i].Reads, s.plan.Workers[i].SettingsFrom = s.commit, s.target
			synthesizer.DependsOn = append(synthesizer.DependsOn, w.ID)
		}
	}
	s.plan.Workers = append(s.plan.Workers, synthesizer)
	return nil
}

// landedGaps says which members each earlier synthesis had to do without.
func (s *swarm) landedGaps() (gaps []string) {
	missing := slices.Clone(s.WorkerPool)
	for _, landed := range s.landings {
		missing = slices.DeleteFunc(missing, func(id string) bool { return slices.Contains(landed.Workers, id) })
		if len(missing) > 0 {
			gaps = append(gaps, "An earlier version was written without "+strings.Join(missing, ", ")+".")
		}
	}
	return text.Distinct(gaps)
}

func (s *swarm) member(id string) plan.Worker {
	share := "Others cover the rest of the subject: keep to your share."
	if s.plan.OrchestrationMode == plan.ModeSwarm {
		share = "Others judge the same subject from other sides: reach your own view."
	}
	w := plan.Worker{
		ID: id, Goal: s.fill(s.Briefs[id], id) + "\n\n" + share,
		Archetype: archetypes.Explorer, FunctionalRole: id, StopConditions: s.StopConditions, Review: []string{},
	}
	if w.WorkerRoot = s.fill(s.WorkerRoot, id); w.WorkerRoot != "" {
		w.Archetype, w.AllowedArtifacts = archetypes.Builder, []string{w.WorkerRoot + "/**"}
		w.Goal += " Write your result to " + w.WorkerRoot + "/findings.md, and put its main points in your report's findings."
	}
	return w
}
