package merge

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/orch/orch/internal/scope"
)

// Scope says where a branch may write: at paths that match an Allowed pattern
// and no Forbidden one. The patterns are described in docs/plan.md.
type Scope struct{ Allowed, Forbidden []string }

// Violation is a write that breaks a rule.
type Violation struct {
	Path    string
	Rule    string
	Pattern string // with RuleForbidden, the pattern that matched
	Commit  string // the first commit that breaks the rule there; "" for uncommitted work
}

// The values of Violation.Rule.
const (
	RuleForbidden      = "forbidden"       // the path matches a forbidden pattern
	RuleOutsideAllowed = "outside_allowed" // the path matches no allowed pattern
	RuleSymlink        = "symlink"         // a link that leads out of the repository, or into .git
	RuleCaseCollision  = "case_collision"  // a new path that differs from another only by case
)

// judge collects violations, one for each path and rule.
type judge struct {
	repo  *Repo
	scope *scope.Scope
	found map[[2]string]Violation
}

func (r *Repo) newJudge(s Scope) (*judge, error) {
	compiled, err := scope.New(s.Allowed, s.Forbidden)
	return &judge{repo: r, scope: compiled, found: map[[2]string]Violation{}}, err
}

// step is a tree, the one it was made from, and the changes to answer for.
type step struct {
	commit   string
	from, to string
	changes  []change
}

func (j *judge) check(ctx context.Context, s step) error {
	for _, c := range s.changes {
		if rule, pattern := j.scope.Judge(c.path); rule != "" {
			j.report(Violation{c.path, string(rule), pattern, s.commit})
		} else if name := reservedName(c.path); name != "" && c.to.exists() {
			j.report(Violation{c.path, RuleForbidden, name, s.commit})
		}
		if c.to.mode == filemode.Symlink {
			if _, escapes, err := j.repo.walk(ctx, s.to, c.path); err != nil {
				return err
			} else if escapes {
				j.report(Violation{Path: c.path, Rule: RuleSymlink, Commit: s.commit})
			}
		}
		if !c.from.exists() {
			if collides, err := j.repo.collides(ctx, s.from, s.to, c.path); err != nil {
				return err
			} else if collides {
				j.report(Violation{Path: c.path, Rule: RuleCaseCollision, Commit: s.commit})
			}
		}
	}
	return nil
}

func (j *judge) report(v Violation) {
	key := [2]string{v.Path, v.Rule}
	if _, known := j.found[key]; !known {
		j.found[key] = v
	}
}

func (j *judge) violations() []Violation {
	return slices.SortedFunc(maps.Values(j.found), func(a, b Violation) int {
		return cmp.Or(strings.Compare(a.Path, b.Path), strings.Compare(a.Rule, b.Rule))
	})
}

// reservedName returns a name in path that git would refuse to check out.
func reservedName(path string) string {
	for name := range strings.SplitSeq(path, "/") {
		if name == "." || name == ".." || strings.EqualFold(name, ".git") {
			return name
		}
	}
	return ""
}

// maxLinks is how many symlinks Linux follows before it gives up on a path.
const maxLinks = 40

// walk follows path through the tree root as a file system would, links
// included. It escapes if it leaves the tree or enters .git.
func (r *Repo) walk(ctx context.Context, root, path string) (found version, escapes bool, err error) {
	directories := []string{root} // from the root down; "" is one that the tree lacks
	pending := strings.Split(path, "/")
	for links := 0; len(pending) > 0 && links <= maxLinks; {
		name := pending[0]
		pending = pending[1:]
		switch {
		case name == "" || name == ".":
			continue
		case strings.EqualFold(name, ".git"), name == ".." && len(directories) == 1:
			return version{}, true, nil
		case name == "..":
			directories = directories[:len(directories)-1]
			continue
		}
		t, err := r.readTree(ctx, directories[len(directories)-1])
		if err != nil {
			return version{}, false, err
		}
		found = t.find(name)
		if !found.exists() && len(t.findFold(name)) > 0 {
			found = t.findFold(name)[0].version
		}
		if found.mode != filemode.Symlink {
			directories = append(directories, found.subtree())
			continue
		}
		link, err := r.readObject(ctx, found.id(), "blob")
		if err != nil {
			return version{}, false, err
		}
		if strings.HasPrefix(link.Data, "/") {
			return version{}, true, nil
		}
		target, _, _ := strings.Cut(link.Data, "\x00")
		pending = append(strings.Split(target, "/"), pending...)
		links++
	}
	return found, false, nil
}

// collides reports whether path, or a directory above it, is new in the tree
// to and has a twin there that differs only by case.
func (r *Repo) collides(ctx context.Context, from, to, path string) (bool, error) {
	directories := []string{to} // the directory so far, and its twins
	for name := range strings.SplitSeq(path, "/") {
		var twins []string
		for _, id := range directories {
			t, err := r.readTree(ctx, id)
			if err != nil {
				return false, err
			}
			for _, e := range t.findFold(name) {
				twins = append(twins, e.subtree())
			}
		}
		before, err := r.readTree(ctx, from)
		if err != nil {
			return false, err
		}
		existing := before.find(name)
		if len(twins) > 1 && !existing.exists() {
			return true, nil
		}
		directories, from = twins, existing.subtree()
	}
	return false, nil
}
