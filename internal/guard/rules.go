package guard

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/orch/orch/internal/git/refname"
	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/scope"
	"github.com/orch/orch/internal/text"
	"github.com/orch/orch/merge"
)

// rules are the config and the plan as one commit holds them.
type rules struct {
	commit           string
	config, planText []byte // nil if absent

	target    string
	guard     plan.Guard
	forbidden []string
	workers   []plan.Worker
	copies    []string // the patterns of worktrees.copy
}

// rulesAt reads the rules of a commit. One that has none, such as that of an
// old release branch, goes by the default branch's.
func (g *guard) rulesAt(ctx context.Context, commit string) (r *rules, err error) {
	if r := g.rules[commit]; r != nil {
		return r, nil
	}
	r = &rules{commit: commit}
	if r.config, err = g.readFile(ctx, commit, plan.ConfigFile); err != nil {
		return nil, err
	}
	if r.planText, err = g.readFile(ctx, commit, plan.DefaultFile); err != nil {
		return nil, err
	}
	usePlan, err := plan.ScopesBranches(plan.DefaultFile, r.planText)
	if err == nil {
		if fallback := g.defaultBranch.tip; r.config == nil && !usePlan && fallback != "" && fallback != commit {
			return g.rulesAt(ctx, fallback)
		}
		err = g.parse(ctx, r, usePlan)
	}
	if err != nil {
		return nil, fmt.Errorf("the rules in commit %s are broken:\n%w", text.ShortID(commit), err)
	}
	g.rules[commit] = r
	return r, nil
}

func (g *guard) parse(ctx context.Context, r *rules, usePlan bool) error {
	if r.config != nil {
		config, err := plan.ParseConfig(plan.ConfigFile, r.config)
		if err != nil {
			return err
		}
		r.target, r.guard, r.forbidden, r.copies = refname.Short(config.Target), config.Guard, config.ForbiddenArtifacts, config.Worktrees.Copy
	}
	if !usePlan {
		return nil
	}
	p, err := g.loadPlan(ctx, r, r.planText)
	if err != nil {
		return err
	}
	r.workers = p.Workers
	if !reflect.DeepEqual(p.Guard, r.guard) {
		r.guard, r.forbidden = p.Guard, p.ForbiddenArtifacts
	}
	return nil
}

// loadPlan reads a plan over the config, and among the files, of r's commit.
func (g *guard) loadPlan(ctx context.Context, r *rules, source []byte) (*plan.Plan, error) {
	loaded, err := plan.Load(plan.LoadOptions{
		File: plan.DefaultFile, Source: source, Config: r.config,
		Tracked: func() ([]string, error) { return g.repo.Files(ctx, r.commit) },
	})
	if err != nil {
		return nil, err
	}
	return loaded.Plan, nil
}

// readFile returns nil only if the commit is known not to hold the file.
func (g *guard) readFile(ctx context.Context, commit, path string) ([]byte, error) {
	if commit == "" {
		return nil, nil
	}
	content, err := g.gates.ReadFile(ctx, commit, path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil:
		return nil, fmt.Errorf("cannot read %s of commit %s: %w", path, text.ShortID(commit), err)
	}
	return content, nil
}

// scope adds what is forbidden in every scope.
func (r *rules) scope(allowed, forbidden []string) *merge.Scope {
	return &merge.Scope{Allowed: allowed, Forbidden: slices.Concat(forbidden, r.forbidden, []string{".orch/", "/" + plan.DefaultFile})}
}

func orEverything(allowed []string) []string {
	if len(allowed) == 0 {
		return []string{"**"}
	}
	return allowed
}

// fits reports whether a branch's name matches one of the patterns, which the
// plan's reader has checked.
func fits(name string, patterns ...string) bool {
	return slices.ContainsFunc(patterns, func(text string) bool {
		pattern, err := scope.Compile(text)
		return err == nil && pattern.Match(name)
	})
}

// uncommitted warns of rules on disk that are not in force.
func (g *guard) uncommitted(r *rules, base string) []string {
	var warnings []string
	for _, file := range []struct {
		name      string
		committed []byte
	}{{plan.ConfigFile, r.config}, {plan.DefaultFile, r.planText}} {
		onDisk, _ := os.ReadFile(filepath.Join(g.repo.Top, file.name))
		if g.repo.Top == "" || onDisk == nil || sameText(onDisk, file.committed) {
			continue
		}
		if scopes, _ := plan.ScopesBranches(file.name, onDisk); scopes || file.name == plan.ConfigFile {
			warnings = append(warnings, fmt.Sprintf("%s, as it is on disk, is not committed on %s, so branches do not get their scopes from it", file.name, base))
		}
	}
	return warnings
}

func sameText(a, b []byte) bool {
	return strings.ReplaceAll(string(a), "\r\n", "\n") == strings.ReplaceAll(string(b), "\r\n", "\n")
}
