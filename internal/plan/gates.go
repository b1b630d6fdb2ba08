package plan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/git/refname"
)

// Gates are the settings to which a repository holds all work. A nil list is not set.
type Gates struct {
	Validate           []string `json:"validate,omitzero" is:"command"`
	Flaky              []string `json:"flaky,omitzero" is:"command"`
	ForbiddenArtifacts []string `json:"forbidden_artifacts,omitzero" is:"pattern"`
	// Worktrees is how the tree is made ready for Validate.
	Worktrees Worktrees `json:"worktrees,omitzero"`
}

// RepoGates are the gates that a generated plan has to state itself, since the
// checkout's configuration does not give them.
type RepoGates struct {
	Gates
	// ValidateFromPlan says that Validate is that of [DefaultFile].
	ValidateFromPlan bool
	// Notes are for the person.
	Notes []string
}

// LoadGates returns the gates for work that is to land on target, a branch or a full ref. They
// come from the target's [ConfigFile] if another branch is checked out, and from
// [DefaultFile] where the configuration leaves them unset.
func LoadGates(ctx context.Context, repo *git.Repo, target string) (RepoGates, error) {
	current, err := repo.CurrentBranch(ctx)
	if err != nil {
		return RepoGates{}, err
	}
	target = cmp.Or(target, current)
	config, committed, err := readGates(ctx, repo, target, current, ConfigFile)
	if err != nil {
		return RepoGates{}, err
	}
	var s RepoGates
	if committed {
		s.Gates = config
	}
	if config.Validate != nil && config.ForbiddenArtifacts != nil {
		return s, nil
	}
	written, _, err := readGates(ctx, repo, target, current, DefaultFile)
	if err != nil {
		return RepoGates{}, fmt.Errorf("%w\nmend %s, or set validate and forbidden_artifacts in %s so that it is not needed", err, DefaultFile, ConfigFile)
	}
	missing := written.unsetIn(config)
	if len(missing.Validate)+len(missing.ForbiddenArtifacts) == 0 {
		return s, nil
	}
	s.Gates, s.ValidateFromPlan = missing.or(s.Gates), missing.Validate != nil
	s.ForbiddenArtifacts = union(s.ForbiddenArtifacts, []string{"/" + DefaultFile})
	s.Notes = []string{fmt.Sprintf("the validate and forbidden_artifacts of %s apply where %s does not set them; they belong there", DefaultFile, ConfigFile)}
	return s, nil
}

// ForbiddenToAll returns what a repository with this configuration and this
// plan forbids to all work, as [LoadGates] finds it.
func ForbiddenToAll(config, plan []byte) ([]string, error) {
	gates, err := parseGates(ConfigFile, config)
	if err == nil && gates.ForbiddenArtifacts == nil {
		gates, err = parseGates(DefaultFile, plan)
	}
	return gates.ForbiddenArtifacts, err
}

// unsetIn returns those of g that other leaves open. What serves validate goes only with it.
func (g Gates) unsetIn(other Gates) Gates {
	var unset Gates
	if other.ForbiddenArtifacts == nil {
		unset.ForbiddenArtifacts = g.ForbiddenArtifacts
	}
	if other.Validate != nil {
		return unset
	}
	unset.Validate = g.Validate
	if other.Flaky == nil {
		unset.Flaky = g.Flaky
	}
	if other.Worktrees.isZero() {
		unset.Worktrees = g.Worktrees
	}
	return unset
}

// or returns g, with those of other that it leaves open.
func (g Gates) or(other Gates) Gates {
	if g.Validate == nil {
		g.Validate = other.Validate
	}
	if g.Flaky == nil {
		g.Flaky = other.Flaky
	}
	if g.ForbiddenArtifacts == nil {
		g.ForbiddenArtifacts = other.ForbiddenArtifacts
	}
	if g.Worktrees.isZero() {
		g.Worktrees = other.Worktrees
	}
	return g
}

func (w Worktrees) isZero() bool { return reflect.ValueOf(w).IsZero() }

// Over returns config with g laid over it, as a plan that states g would be.
func (g Gates) Over(config Plan) Plan {
	all := g.or(Gates{Validate: config.Validate, Flaky: config.Flaky, Worktrees: config.Worktrees})
	config.Validate, config.Flaky = all.Validate, all.Flaky
	config.Worktrees.Setup, config.Worktrees.Teardown, config.Worktrees.Copy = all.Worktrees.Setup, all.Worktrees.Teardown, all.Worktrees.Copy
	config.ForbiddenArtifacts = union(config.ForbiddenArtifacts, g.ForbiddenArtifacts)
	return config
}

func parseGates(name string, data []byte) (Gates, error) {
	var g Gates
	err := DecodeLoosely(name, data, &g)
	// The rest suits one plan, or one machine.
	g.Worktrees = Worktrees{Setup: g.Worktrees.Setup, Teardown: g.Worktrees.Teardown, Copy: g.Worktrees.Copy}
	return g, err
}

// refOf returns the full name of a target, which is a local branch or a full ref.
func refOf(target string) string {
	if strings.HasPrefix(target, refname.All) {
		return target
	}
	return refname.Branch(target)
}

// readGates reads a file from the checkout if current is the target, and from the
// target's commit if not. Where the one lacks it, the other serves.
func readGates(ctx context.Context, repo *git.Repo, target, current, name string) (g Gates, committed bool, err error) {
	data, err := readIfThere(repo.Top, name)
	if err != nil {
		return Gates{}, false, err
	}
	if data == nil || target != current {
		objects := repo.Objects()
		defer objects.Close()
		switch blob, err := objects.Read(ctx, refOf(target)+":"+name); {
		case err == nil:
			data, committed, name = []byte(blob.Data), true, target+":"+name
		case !errors.Is(err, git.ErrNotFound):
			return Gates{}, false, err
		}
	}
	g, err = parseGates(name, data)
	return g, committed, err
}
