package plan

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/orch/orch/archetypes"
	"github.com/orch/orch/internal/git/refname"
	"github.com/orch/orch/internal/text"
)

const (
	defaultGate = "accept_revise_block"
	// verifyMark, at the start of a goal, makes the worker a validator.
	verifyMark = "[VERIFY]"
)

// DefaultMaxSteps only stops an agent that runs away.
const DefaultMaxSteps = 500

func defaults() Plan {
	return Plan{
		Sandbox: SandboxAuto,
		Budgets: Budgets{
			MaxBuilders: 3, MaxSubagents: 5, MaxChecks: 1, MaxDepth: 2, MaxSteps: DefaultMaxSteps,
			Timeout: Duration(30 * time.Minute), MaxFileSize: 100_000_000,
		},
		BarrierRules:      BarrierRules{OnFailure: FailureDegrade, MinSuccessRatio: 0.6},
		Merge:             Merge{Policy: PolicyConflictMatrix, History: HistoryMerge},
		FinalReview:       FinalReview{Gate: defaultGate},
		Review:            []string{"spec", "quality"},
		OnOverlap:         OverlapWarn,
		BranchPrefix:      "orch",
		Land:              LandLocal,
		OrchestrationMode: ModeDelegated,
	}
}

// resolve turns the document into loaded's plan.
func (l *loader) resolve(loaded *Loaded) error {
	l.checkReferences()
	p := l.settings()
	l.checkDrafts()
	l.checkEnvs()
	l.past = sync.OnceValue(func() *Past {
		if l.opts.Past == nil {
			return &Past{}
		}
		return new(l.opts.Past(&Loaded{Plan: p, Path: loaded.Path, Digest: loaded.Digest}))
	})
	if err := l.expand(p); err != nil {
		return err
	}
	// Scopes can be compared only once the patterns and dependencies are sound.
	if err := l.err(); err != nil {
		return err
	}
	everywhere := union(p.ForbiddenArtifacts, l.ownFiles(loaded.Path))
	outputs := anchored(p.RequiredOutputs)
	for i, d := range l.drafts {
		if !l.grow(d, everywhere, outputs, p.Review) || !l.growBy(d, l.patterns.braces(p.Workers[i].AllowedArtifacts)) {
			return l.err()
		}
	}
	for i := range p.Workers {
		w := &p.Workers[i]
		w.ForbiddenArtifacts = union(w.ForbiddenArtifacts, everywhere)
		if w.Archetype != archetypes.Synthesizer {
			w.ForbiddenArtifacts = union(w.ForbiddenArtifacts, outputs)
		}
		l.inherit(p, w, l.drafts[i])
	}
	p.settlePicks()
	if p.OnOverlap != OverlapWarn { // a run warns of the conflicts that it meets
		l.settleOverlaps(p)
	}
	loaded.Plan, loaded.linter = p, &linter{loader: l, plan: p}
	loaded.Warnings = append(loaded.Warnings, text.Each(l.warnings.found.Problems, Problem.String)...)
	return l.err()
}

// settings returns the plan without its workers.
func (l *loader) settings() *Plan {
	l.checkSettings()
	p := l.doc.Plan
	p.Agent = cmp.Or(p.Agent, Auto)
	p.Merge.Agent = cmp.Or(p.Merge.Agent, Controller)
	p.Target = refname.Short(p.Target)
	p.Review = l.reviewList(&l.doc.Review)
	p.FinalReview.Reviewer = l.reviewList(&l.doc.FinalReview.Reviewer)
	p.Worktrees.Root = l.absolute(p.Worktrees.Root)

	p.WorkerAdapter = cmp.Or(p.WorkerAdapter, p.PlatformAdapter, Auto)
	if p.WorkerAdapter != Auto {
		p.PlatformAdapter = p.WorkerAdapter
	}
	p.PlatformAdapter = cmp.Or(p.PlatformAdapter, map[string]string{"codex": AdapterCodex, "claude": AdapterClaude}[p.Agent], AdapterGeneric)

	neverNil(&p.Constraints, &p.ForbiddenArtifacts, &p.RequiredOutputs, &p.Validate, &p.Merge.OutputArtifacts)
	return &p
}

// neverNil makes lists print as [] in JSON, where null would mean "not set".
func neverNil(lists ...*[]string) {
	for _, list := range lists {
		if *list == nil {
			*list = []string{}
		}
	}
}

func (l *loader) reviewList(list *[]string) []string {
	if !slices.Contains(*list, noReview) {
		return union(*list)
	}
	if len(*list) > 1 {
		l.add(l.at(list), "`none` turns reviews off, so it cannot stand beside a reviewer: remove one or the other")
	}
	return []string{}
}

func (l *loader) absolute(dir string) string {
	if rest, ok := strings.CutPrefix(dir+"/", "~/"); ok {
		if home, err := os.UserHomeDir(); err == nil {
			return filepath.Join(home, rest)
		}
	}
	if dir == "" || filepath.IsAbs(dir) {
		return dir
	}
	return filepath.Join(l.opts.Root, dir)
}

// ownFiles returns the patterns that keep workers from changing their own rules.
func (l *loader) ownFiles(planPath string) []string {
	patterns := []string{".orch/"}
	if planPath == "" || l.opts.Root == "" {
		return patterns
	}
	root, _ := filepath.EvalSymlinks(l.opts.Root)
	linked, _ := filepath.EvalSymlinks(planPath)
	for _, path := range []string{planPath, linked} {
		if relative, err := filepath.Rel(root, path); err == nil && filepath.IsLocal(relative) {
			patterns = append(patterns, "/"+Literal(relative))
		}
	}
	return patterns
}

// anchored keeps patterns, once they are forbidden, from matching at any depth.
func anchored(patterns []string) []string {
	patterns = slices.Clone(patterns)
	for i, pattern := range patterns {
		if !strings.ContainsAny(strings.TrimRight(pattern, `/\`), `/\`) {
			patterns[i] = "/" + pattern
		}
	}
	return patterns
}

// archetype returns the kind of worker that d describes.
func (d *draft) archetype() archetypes.Archetype {
	if d.Archetype == "" && strings.HasPrefix(strings.ToUpper(strings.TrimSpace(d.Goal)), verifyMark) {
		return archetypes.Validator
	}
	return cmp.Or(d.Archetype, archetypes.Builder)
}

// inherit fills in what w leaves to the plan or to the defaults.
func (l *loader) inherit(p *Plan, w *Worker, d *draft) {
	attempts := 1
	if w.Run == "" && w.Branch == "" {
		if len(d.Candidates) == 0 || isCount(d.Candidates[0]) { // a list asks for just those agents
			w.Agent = cmp.Or(l.opts.Executor, w.Agent, p.Agent)
		}
		attempts = 3
	}
	w.MaxAttempts = cmp.Or(w.MaxAttempts, attempts)
	w.Timeout = cmp.Or(w.Timeout, p.Budgets.Timeout)
	w.FunctionalRole = cmp.Or(w.FunctionalRole, string(w.Archetype))
	w.Review = l.reviews(p, w, d)
	w.ReviewRequired = len(w.Review) > 0
	neverNil(&w.StopConditions, &w.AllowedArtifacts, &w.RequiredSkills)
}

func (l *loader) reviews(p *Plan, w *Worker, d *draft) []string {
	decided := l.isSet(&d.ReviewRequired)
	switch {
	case d.Review != nil:
		return l.reviewList(&d.Review)
	case !w.Archetype.Writes():
		return []string{}
	case d.ReviewRequired, !decided && w.Agent != "":
		return slices.Clone(p.Review)
	}
	// A plan that asks for a person or a script means every writer, and neither
	// needs an agent.
	return slices.DeleteFunc(slices.Clone(p.Review), func(role string) bool {
		scripted := !decided && l.isSet(&l.doc.Review) && p.Reviewers[role].Run != ""
		return role != HumanReview && !scripted
	})
}

func (l *loader) warn(at Position, format string, args ...any) { l.warnings.add(at, format, args...) }
