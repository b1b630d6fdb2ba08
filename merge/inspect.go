package merge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/orch/orch/internal/git"
)

// InspectOptions name a branch and the scope to hold it to.
type InspectOptions struct {
	// Base is the commit that the branch started from, or the tip of its
	// target. What Base's history holds is not the branch's work.
	Base string
	// Exclude lists more commits whose history is not the branch's work.
	Exclude []string
	// Commit is the tip of the branch.
	Commit string
	// Tree, if set, is uncommitted work on top of Commit.
	Tree  string
	Scope Scope
	// Squashed leaves out the check of each commit, for work that will land as one.
	Squashed bool
	// Single says that Base is known to be Commit's only parent. It is an error
	// if it is not.
	Single bool
}

// Inspection is what a branch writes, and which of that it may not.
type Inspection struct {
	Base       string // the merge base that Files is measured from
	Tree       string // the branch's tree
	Files      []File
	Violations []Violation // sorted by path
}

// File is a path that a branch writes. A rename is a deletion and an addition.
type File struct {
	Path   string
	Status string // "A" added, "D" deleted, "M" content or mode changed, "T" type changed
}

// Inspect checks the branch's whole change, and each of its commits, so that a
// forbidden file cannot enter history by being added and removed again. It
// changes nothing.
func (r *Repo) Inspect(ctx context.Context, opts InspectOptions) (Inspection, error) {
	j, err := r.newJudge(opts.Scope)
	if err != nil {
		return Inspection{}, err
	}
	h, err := r.readHistory(ctx, opts)
	if err != nil {
		return Inspection{}, err
	}
	if opts.Squashed {
		h.commits = nil
	}
	for _, id := range h.commits {
		s, err := r.commitStep(ctx, id)
		if err == nil {
			err = j.check(ctx, s)
		}
		if err != nil {
			return Inspection{}, err
		}
	}
	whole, err := r.wholeStep(ctx, h, opts.Tree)
	if err == nil {
		err = j.check(ctx, whole)
	}
	if err != nil {
		return Inspection{}, err
	}
	files := make([]File, len(whole.changes))
	for i, c := range whole.changes {
		files[i] = File{c.path, c.status()}
	}
	return Inspection{Base: h.bases[0], Tree: whole.to, Files: files, Violations: j.violations()}, nil
}

func (c change) status() string {
	switch {
	case !c.from.exists():
		return "A"
	case !c.to.exists():
		return "D"
	case c.from.mode != c.to.mode && (!c.from.isRegular() || !c.to.isRegular()):
		return "T"
	}
	return "M"
}

// history is the part of a branch that is its own.
type history struct {
	tip     git.Commit
	bases   []string // at least one
	commits []string // oldest first; empty if the whole change is the only step
}

func (r *Repo) readHistory(ctx context.Context, opts InspectOptions) (h history, err error) {
	if h.tip, err = r.objects.Commit(ctx, opts.Commit); err != nil {
		return h, err
	}
	var known []string
	for _, rev := range slices.Concat([]string{opts.Base}, opts.Exclude) {
		c, err := r.objects.Commit(ctx, rev)
		if err != nil {
			return h, err
		}
		known = append(known, c.ID)
	}
	known = slices.Compact(known)
	single := slices.Equal(h.tip.Parents, known[:1])
	switch {
	case opts.Single && !single:
		return h, fmt.Errorf("%s is not the only parent of %s", opts.Base, opts.Commit)
	case len(known) == 1 && (h.tip.ID == known[0] || single && opts.Tree == ""):
		h.bases = known
		return h, nil
	}

	h.commits, h.bases, err = r.git.CommitsAndBoundary(ctx, git.Walk{From: []string{h.tip.ID}, Not: known, OldestFirst: true})
	if err != nil {
		return h, err
	}
	// A branch that meets the known history at one commit has that as its merge base.
	if len(h.bases) != 1 {
		h.bases, err = r.git.MergeBases(ctx, append([]string{h.tip.ID}, known...)...)
	}
	if err == nil && len(h.bases) == 0 {
		err = r.unrelated(opts.Base, opts.Commit)
	}
	return h, err
}

const deepen = "fetch the rest with `git fetch --unshallow`, or in GitHub Actions check out with `fetch-depth: 0`"

func (r *Repo) isShallow() bool {
	_, err := os.Stat(filepath.Join(r.git.CommonDir, "shallow"))
	return err == nil
}

func (r *Repo) unrelated(a, b string) error {
	if r.isShallow() {
		return fmt.Errorf("this shallow clone has no merge base of %s and %s: %s", a, b, deepen)
	}
	return fmt.Errorf("%s and %s share no history, so there is no merge base", a, b)
}

// commitStep is what a commit changes against all of its parents.
func (r *Repo) commitStep(ctx context.Context, id string) (step, error) {
	c, err := r.objects.Commit(ctx, id)
	if err != nil {
		return step{}, err
	}
	parents, err := r.treesOf(ctx, c.Parents)
	if errors.Is(err, git.ErrNotFound) && r.isShallow() {
		return step{}, fmt.Errorf("this shallow clone ends at %s, inside the branch: %s", id, deepen)
	} else if err != nil {
		return step{}, err
	}
	if len(parents) == 0 {
		parents = []string{""}
	}
	s := step{commit: id, from: parents[0], to: c.Tree}
	s.changes, err = r.diff(ctx, s.from, s.to)
	for _, parent := range parents[1:] {
		s.changes = slices.DeleteFunc(s.changes, func(c change) bool {
			inherited, lookErr := r.holds(ctx, parent, c)
			err = cmp.Or(err, lookErr)
			return inherited
		})
	}
	return s, err
}

func (r *Repo) treesOf(ctx context.Context, commits []string) ([]string, error) {
	trees := make([]string, len(commits))
	for i, id := range commits {
		c, err := r.objects.Commit(ctx, id)
		if err != nil {
			return nil, err
		}
		trees[i] = c.Tree
	}
	return trees, nil
}

// holds reports whether the tree root already has the outcome of c.
func (r *Repo) holds(ctx context.Context, root string, c change) (bool, error) {
	found, err := r.lookUp(ctx, root, c.path)
	if found.mode == filemode.Dir {
		found = version{}
	}
	return found == c.to, err
}

// wholeStep is what the branch changes against its merge bases.
func (r *Repo) wholeStep(ctx context.Context, h history, uncommitted string) (step, error) {
	bases, err := r.treesOf(ctx, h.bases)
	if err != nil {
		return step{}, err
	}
	s := step{commit: h.tip.ID, from: bases[0], to: h.tip.Tree}
	if uncommitted != "" {
		s.commit = ""
		if s.to, err = r.resolveTree(ctx, uncommitted); err != nil {
			return step{}, err
		}
	}
	if len(bases) == 1 {
		s.changes, err = r.diff(ctx, s.from, s.to)
		return s, err
	}
	forks, err := r.git.SharedBases(ctx, h.bases...)
	if err == nil {
		forks, err = r.treesOf(ctx, forks)
	}
	if err == nil {
		s.changes, err = r.diffSeveral(ctx, bases, append(forks, "")[0], s.to)
	}
	return s, err
}

// diffSeveral compares to with several bases that parted at fork. A path is the
// branch's own write if it differs from every base, or if it undoes what one of
// them did since the fork.
func (r *Repo) diffSeveral(ctx context.Context, bases []string, fork, to string) ([]change, error) {
	own, differs := map[string]change{}, map[string]int{}
	for _, base := range bases {
		changes, err := r.diff(ctx, base, to)
		if err != nil {
			return nil, err
		}
		for _, c := range changes {
			undoes, err := r.holds(ctx, fork, c)
			if err != nil {
				return nil, err
			}
			if differs[c.path]++; undoes || differs[c.path] == len(bases) {
				own[c.path] = c
			}
		}
	}
	return slices.SortedFunc(maps.Values(own), func(a, b change) int { return strings.Compare(a.path, b.path) }), nil
}
