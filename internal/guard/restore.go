package guard

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/git/refname"
	"github.com/orch/orch/internal/text"
	"github.com/orch/orch/merge"
)

const restored = "orch has taken the refused work out of your index and files."

// overwritten tells of the ignored files that the move adds. Git replaces those
// without a word, and before it asks a hook, so nothing can bring them back.
func (h hook) overwritten(ctx context.Context, m move) string {
	inspection, _ := h.compare(ctx, m.old, m.new, merge.Scope{}) // the refusal stands either way
	var added []string
	for _, file := range inspection.Files {
		if file.Status == "A" {
			added = append(added, file.Path)
		}
	}
	ignored, _ := h.repo.Ignored(ctx, added)
	if len(ignored) == 0 {
		return ""
	}
	return fmt.Sprintf("\nGit ignores %s, so if you had a file of your own there, git replaced it before it asked orch.", text.List(text.Each(ignored, text.Path), 5))
}

// restore takes a refused fast-forward out of the checkout. After any other
// refusal, git has more to do with it, so restore says what to type.
func (h hook) restore(ctx context.Context, m move) (advice string) {
	command := func(command string) string {
		return "To take the refused work out of your index and files, run: " + command
	}
	readTree := func(from, to string) string {
		return command("git read-tree -m -u " + text.ShortID(from) + " " + text.ShortID(to))
	}
	rebasing := h.repo.State("rebase-merge/head-name") + h.repo.State("rebase-apply/head-name")
	merging := h.mergeHeads()
	for _, c := range h.mergeArguments() {
		if c.commit == m.new {
			return h.undoFastForward(ctx, m, readTree(m.new, m.old))
		}
		merging = append(merging, c.commit)
	}
	switch {
	case rebasing == refname.Branch(m.branch):
		return command("git rebase --abort")
	case h.current.name() != m.branch:
	case len(merging) > 0:
		return command(h.unstageOwn(ctx, m, merging) + "git merge --abort")
	case m.picked != "":
		return command(h.unstageOwn(ctx, m, []string{m.picked}) + "git cherry-pick --abort")
	case len(m.squashed) > 0:
		// Only a squash that could have been a fast-forward starts with work staged.
		if direct, _ := h.repo.IsAncestor(ctx, m.old, m.squashed[0]); direct && h.unstageOwn(ctx, m, m.squashed[:1]) != "" {
			return readTree(m.squashed[0], m.old)
		}
		return command(h.unstageOwn(ctx, m, m.squashed[:1]) + "git reset --merge")
	case h.repo.State("rebase-apply/last") != "":
		return command("git am --abort")
	}
	head, err := h.objects.Commit(ctx, "HEAD")
	staged, diffErr := h.checkout.DiffStaged(ctx, m.new)
	switch {
	case cmp.Or(err, diffErr) != nil, head.ID == m.new, len(staged) > 0:
		return ""
	case h.checkout.ReadTree(ctx, git.TrySwitch, m.new, head.ID) != nil:
		return command("git reset")
	}
	return readTree(m.new, head.ID)
}

func (h hook) undoFastForward(ctx context.Context, m move, otherwise string) string {
	if err := h.checkout.ReadTree(ctx, git.Switch, m.new, m.old); err != nil {
		return otherwise
	}
	stash, err := h.objects.Commit(ctx, "MERGE_AUTOSTASH")
	if err != nil {
		return restored
	}
	if err := h.applyStash(ctx, m.old, stash.ID); err != nil {
		return "Git has set your uncommitted work aside. To have it back, run: git stash apply --index " + text.ShortID(stash.ID)
	}
	// With reftable this fails while git holds its lock, and a copy of the work remains.
	_ = h.checkout.UpdateRefs(ctx, "orch: restore", git.RefUpdate{Ref: "MERGE_AUTOSTASH"})
	return restored
}

// applyStash does without git stash apply, which would wait for the refs that
// the caller has locked.
func (h hook) applyStash(ctx context.Context, head, stash string) error {
	if err := h.checkout.ReadTree(ctx, git.Switch, head, stash); err != nil {
		return err
	}
	return h.checkout.ReadTree(ctx, git.SwitchIndex, stash+"^2")
}

// unstageOwn returns a command, with "&&", that unstages what the user added to
// the refused commit: git's aborts discard whatever is staged.
func (h hook) unstageOwn(ctx context.Context, m move, sources []string) string {
	own, _ := h.changedPaths(ctx, m.old, m.new)
	for _, source := range sources {
		opts := merge.Options{Onto: m.old, Commit: source}
		if source == m.picked {
			opts.Base = source + "^"
		}
		theirs, _ := h.mergedPaths(ctx, opts)
		maps.DeleteFunc(own, func(path string, _ bool) bool { return theirs[path] })
	}
	if len(own) == 0 {
		return ""
	}
	pathspecs := text.Each(slices.Sorted(maps.Keys(own)), func(path string) string { return text.Word(":(top,literal)" + path) })
	return "git reset -q -- " + strings.Join(pathspecs, " ") + " && "
}
