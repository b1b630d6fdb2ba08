package task

import (
	"context"
	"errors"
	"strings"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/text"
)

// Checks are the commands that a task's work must pass.
type Checks struct {
	Commands []string
	// Detected says that no configuration names them: they are what `orch init` would write.
	Detected bool
}

// String says which they are or, if there are none, how to get some.
func (c Checks) String() string {
	if len(c.Commands) == 0 {
		return "No check will run: add your test command under `validate` in " + plan.ConfigFile + "."
	}
	said := "Checked by `" + text.Line(strings.Join(c.Commands, "`, `")) + "`"
	if c.Detected {
		return said + " (detected; `validate` in " + plan.ConfigFile + " sets another)."
	}
	return said + "."
}

// newDraft returns a plan with no workers yet, which has the repository's gates for work on target.
func newDraft(ctx context.Context, repo *git.Repo, target string) (draft, error) {
	config, target, err := plan.LoadTarget(ctx, repo, target)
	if err != nil {
		return draft{}, err
	}
	if target == "" {
		return draft{}, errors.New("HEAD is detached, so there is no branch to land on: run `git switch BRANCH`, or name one with --target")
	}
	gates, err := plan.LoadGates(ctx, repo, target)
	if err != nil {
		return draft{}, err
	}
	d := draft{Draft: plan.Draft(gates.Over(plan.Plan{Target: target})), notes: gates.Notes}
	d.checks.Commands = gates.Over(*config).Validate
	d.checks.Detected, err = d.DetectValidate(ctx, repo)
	if d.checks.Detected {
		d.checks.Commands = d.Validate
	}
	return d, err
}
