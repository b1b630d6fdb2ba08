package merge

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/orch/orch/internal/git"
)

// Options describe one merge.
type Options struct {
	// Commit is merged into Onto.
	Onto, Commit string
	// Base, if set, replaces the merge base that git would find.
	Base string
	// Reapply applies the changes from Base to Commit even if Onto's history holds
	// them already, as it does after a revert.
	Reapply bool
	// AttributesFrom is the commit whose .gitattributes files choose the merge
	// drivers, whatever is checked out. The default is Onto.
	AttributesFrom string
	// Scope, if set, applies to what the merge changes in Onto. That can be more
	// than what Commit changes: git carries an edit along with a rename.
	Scope *Scope
	// Squash gives the result Onto as its only parent, and Commit's author.
	Squash bool
	// Rebase gives the result a squash of Commit on Onto as its second parent, so
	// that the history of Commit stays out.
	Rebase bool
	// Message is the result's message. A squash defaults to Commit's.
	Message string
	// Tree, if set, is a resolution of conflicts, to use instead of merging.
	Tree string
	// Settle, if set, is tried on the conflicts that git leaves, but for those in
	// the paths of Leave. Unless it settles them all, it settles none.
	Settle Method
	Leave  []string
	// DryRun makes no commit, so Result.Commit is always "".
	DryRun bool
	// Keep, if set, starts the name of a ref that is made to hold the result, so
	// that no `git gc` can take it. The name ends in Result.Kept.
	Keep string
}

// Result is the outcome of a merge.
type Result struct {
	// Commit is "" if there are conflicts or violations. It is Onto if that
	// already holds the merged commit, or if a squash changes nothing.
	Commit string
	// Tree is the merged tree, with conflict markers if there are conflicts.
	Tree string
	// Kept is the commit that Options.Keep asks for: Commit or, if there are
	// conflicts, a commit of Tree on Onto from which to resolve them.
	Kept       string
	Conflicts  []Conflict
	Violations []Violation
	// Settled lists the conflicts that Options.Settle has settled.
	Settled []Hunk
}

// Conflict is a path that git could not merge.
type Conflict struct {
	Path string
	Kind string // git's word for it, such as "content", "add/add" or "modify/delete"
}

// Merge merges in git's object store. It moves no branch, touches no checkout and
// runs no hook. If the repository signs its commits, the result is signed.
func (r *Repo) Merge(ctx context.Context, opts Options) (Result, error) {
	if opts.Keep != "" {
		return r.keeper.merge(ctx, opts)
	}
	return r.merge(ctx, opts)
}

func (r *Repo) merge(ctx context.Context, opts Options) (Result, error) {
	onto, err := r.objects.Commit(ctx, opts.Onto)
	if err != nil {
		return Result{}, err
	}
	commit, err := r.objects.Commit(ctx, opts.Commit)
	if err != nil {
		return Result{}, err
	}
	result, err := r.combine(ctx, onto, commit, opts)
	if opts.DryRun {
		result.Commit = ""
	}
	if err != nil {
		return Result{}, err
	}
	if len(result.Conflicts) > 0 || result.Commit != "" {
		return result, nil
	}
	if opts.Scope != nil {
		result.Violations, err = r.checkMerged(ctx, *opts.Scope, step{commit: commit.ID, from: onto.Tree, to: result.Tree})
		if err != nil {
			return Result{}, err
		}
	}
	if opts.DryRun || len(result.Violations) > 0 {
		return result, nil
	}
	if result.Tree == onto.Tree {
		held := opts.Squash
		if !held {
			held, err = r.git.IsAncestor(ctx, commit.ID, onto.ID)
		}
		if err != nil {
			return Result{}, err
		} else if held {
			return Result{Commit: onto.ID, Tree: onto.Tree}, nil
		}
	}
	if opts.Rebase {
		if commit.ID, err = r.record(ctx, result.Tree, onto, commit, Options{Squash: true}); err != nil {
			return Result{}, err
		}
		commit.Parents = []string{onto.ID}
	}
	result.Commit, err = r.record(ctx, result.Tree, onto, commit, opts)
	if err == nil && opts.Squash {
		r.lineage.note(result.Commit, onto.ID)
	} else if err == nil {
		r.lineage.note(result.Commit, onto.ID, commit.ID)
		r.lineage.note(commit.ID, commit.Parents...)
	}
	return result, err
}

// combine finds the merged tree. It sets Commit only if there is nothing to merge.
func (r *Repo) combine(ctx context.Context, onto, commit git.Commit, opts Options) (Result, error) {
	if opts.Tree != "" {
		tree, err := r.resolveTree(ctx, opts.Tree)
		return Result{Tree: tree}, err
	}
	var base git.Commit
	if opts.Base != "" {
		var err error
		if base, err = r.objects.Commit(ctx, opts.Base); err != nil {
			return Result{}, err
		}
	}
	if cmp.Or(base.ID, onto.ID) == onto.ID && slices.Equal(commit.Parents, []string{onto.ID}) {
		return Result{Tree: commit.Tree}, nil
	}
	sinceFork := r.lineage.sinceFork(onto.ID, commit)
	if sinceFork > 0 && cmp.Or(base.ID, commit.Parents[0]) != commit.Parents[0] {
		sinceFork = 0
	}
	if sinceFork > 0 && r.treeWriter != nil {
		if tree, err := r.mergeChild(ctx, onto, commit); err != nil || tree != "" {
			return Result{Tree: tree}, err
		}
	}
	ours, theirs := onto.ID, commit.ID
	var err error
	switch {
	case opts.Reapply && base.ID != "":
		ours, theirs, err = r.forkAt(ctx, base, onto, commit)
	case sinceFork > longHistory:
		ours, theirs, err = r.forkAt(ctx, git.Commit{ID: commit.Parents[0]}, onto, commit)
	case base.ID != "":
		var natural []string
		natural, err = r.git.MergeBases(ctx, onto.ID, commit.ID)
		if err == nil && slices.Contains(natural, commit.ID) {
			return Result{Commit: onto.ID, Tree: onto.Tree}, nil
		}
		// Where base is one of several, git's blend of them all is the better one.
		if err == nil && !slices.Contains(natural, base.ID) {
			ours, theirs, err = r.forkAt(ctx, base, onto, commit)
		}
	}
	if err != nil {
		return Result{}, err
	}
	attributes, err := r.objects.Commit(ctx, cmp.Or(opts.AttributesFrom, onto.ID))
	if err != nil {
		return Result{}, err
	}
	onto.ID, commit.ID = ours, theirs
	return r.mergeTree(ctx, onto, commit, attributes.Tree, opts)
}

// forkAt returns stand-ins for two commits whose only parent is base, because
// git 2.39 cannot be told which merge base to use.
func (r *Repo) forkAt(ctx context.Context, base, ours, theirs git.Commit) (oursID, theirsID string, err error) {
	standIn := func(c git.Commit) (string, error) {
		if slices.Equal(c.Parents, []string{base.ID}) {
			return c.ID, nil
		}
		return r.git.CommitTree(ctx, git.NewCommit{Tree: c.Tree, Parents: []string{base.ID}, Message: "Stand in for " + c.ID + "\n"})
	}
	if oursID, err = standIn(ours); err == nil {
		theirsID, err = standIn(theirs)
	}
	return oursID, theirsID, err
}

func (r *Repo) checkMerged(ctx context.Context, scope Scope, s step) ([]Violation, error) {
	j, err := r.newJudge(scope)
	if err != nil {
		return nil, err
	}
	if s.changes, err = r.diff(ctx, s.from, s.to); err != nil {
		return nil, err
	}
	if err := j.check(ctx, s); err != nil {
		return nil, err
	}
	return j.violations(), nil
}

// record writes the commit for a merged tree.
func (r *Repo) record(ctx context.Context, tree string, onto, commit git.Commit, opts Options) (string, error) {
	config, err := r.readConfig(ctx)
	if err != nil {
		return "", err
	}
	parents := []string{onto.ID}
	message, encoding := opts.Message, "UTF-8"
	var author []string
	if opts.Squash {
		if message == "" {
			message, encoding = commit.Message, cmp.Or(commit.Encoding, encoding)
		}
		name, rest, _ := strings.Cut(commit.Author, "<")
		email, date, _ := strings.Cut(rest, "> ")
		author = []string{"GIT_AUTHOR_NAME=" + cmp.Or(strings.TrimSpace(name), email), "GIT_AUTHOR_EMAIL=" + email, "GIT_AUTHOR_DATE=@" + date}
	} else {
		parents, message = append(parents, commit.ID), cmp.Or(message, "Merge commit '"+commit.ID+"'")
	}
	message = strings.TrimRight(message, "\n") + "\n"
	merged := git.NewCommit{Tree: tree, Parents: parents, Message: message, Sign: config.Signs()}
	if r.commitWriter != nil && !opts.Squash && config["i18n.commitencoding"] == "" {
		return r.commitWriter.Write(ctx, merged, config)
	}
	return r.git.WithConfig("i18n.commitEncoding="+encoding).With(author...).CommitTree(ctx, merged)
}
