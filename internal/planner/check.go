package planner

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/orch/orch/internal/job/agent/brief"
	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/scope"
	"github.com/orch/orch/internal/text"
)

// checkPlan holds a model's plan to more than a person's: a warning is a fault
// too. loaded is nil if the plan does not load.
func (p *Planner) checkPlan(ctx context.Context, source []byte) (loaded *plan.Loaded, faults []string, err error) {
	if loaded, err = p.load(ctx, source); err != nil {
		faults, err = faultsOf(err)
		return nil, text.Distinct(faults), err
	}
	warnings, err := loaded.Lint()
	for _, warning := range warnings {
		if warning.File == generatedName {
			faults = append(faults, warning.Message)
		}
	}
	return loaded, faults, err
}

func checkProvable(tasks []task) (faults []string) {
	for _, t := range tasks {
		if len(t.AcceptanceCriteria) == 0 || len(t.Verification) == 0 {
			faults = append(faults, fmt.Sprintf("task %q needs acceptance_criteria and verification", t.ID))
		}
	}
	return faults
}

// checkDivision finds work that is divided too little, or for no gain.
func (p *progress) checkDivision(ctx context.Context, tasks []task) (faults []string, err error) {
	sizes, err := p.Repo.FileSizes(ctx, p.run.Base.Tree)
	if err != nil {
		return nil, err
	}
	faults = checkSizes(tasks, sizes)
	var all []string
	for i, t := range tasks {
		all = text.Distinct(all, filesOf(t, sizes))
		for _, other := range tasks[:i] {
			if _, shared := scope.Overlap(t.AllowedArtifacts, other.AllowedArtifacts); !shared {
				return faults, nil
			}
		}
	}
	if len(tasks) > 1 && totalSize(all, sizes) <= brief.FilesBudget {
		faults = append(faults, "no two tasks have disjoint paths, so none could run side by side: make them one task, or narrow their allowed_artifacts")
	}
	return faults, nil
}

func checkSizes(tasks []task, sizes map[string]int64) (faults []string) {
	for _, t := range tasks {
		// One file cannot be split; its builder is given the parts that matter.
		if files := filesOf(t, sizes); len(files) > 1 && totalSize(files, sizes) > brief.FilesBudget {
			faults = append(faults, fmt.Sprintf("the files of task %q (%s) come to %s, and a brief holds %s: split the task, or give line ranges under context",
				t.ID, text.List(files, 10), text.Bytes(totalSize(files, sizes)), text.Bytes(brief.FilesBudget)))
		}
	}
	return faults
}

// filesOf lists the existing files that a task's builder must read whole.
func filesOf(t task, sizes map[string]int64) []string {
	return slices.DeleteFunc(text.Distinct(t.Context, t.AllowedArtifacts), func(path string) bool {
		_, exists := sizes[path]
		return !exists || slices.ContainsFunc(t.Context, func(entry string) bool { return strings.HasPrefix(entry, path+":") })
	})
}

func totalSize(files []string, sizes map[string]int64) (total int64) {
	for _, path := range files {
		total += sizes[path]
	}
	return total
}
