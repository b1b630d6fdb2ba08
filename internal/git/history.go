package git

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
)

// Walk selects the commits that From holds and Not does not, each before its
// parents. Empty revisions are left out.
type Walk struct {
	From, Not []string
	// FromRefs and NotRefs add the refs that match their patterns.
	FromRefs, NotRefs []string
	// Except takes the refs that match its patterns out of the first of NotRefs.
	Except []string
	// Unpushed adds the remote-tracking branches to Not, and Unshared the refs
	// of the repositories whose objects this one borrows.
	Unpushed, Unshared bool
	// IgnoreMissing skips the revisions that name nothing.
	IgnoreMissing bool
	// TipsOnly selects no ancestors.
	TipsOnly              bool
	FirstParent, NoMerges bool
	// Saying keeps only the commits whose message holds one of these texts, in any letter case.
	Saying []string
	// Touching keeps only those that change one of these paths.
	Touching []string
	// Limit, if set, keeps only so many of the newest.
	Limit       int
	OldestFirst bool
}

func (w Walk) command(r *Repo, flags ...string) *Command {
	revs := slices.DeleteFunc(slices.Concat(w.From, each("^", w.Not)), func(rev string) bool { return rev == "" || rev == "^" })
	return r.command("list commits", words("rev-list", "--topo-order"), flags,
		when(w.IgnoreMissing, "--ignore-missing"), when(w.TipsOnly, "--no-walk"),
		when(w.FirstParent, "--first-parent"), when(w.NoMerges, "--no-merges"),
		when(w.Limit > 0, "--max-count="+strconv.Itoa(w.Limit)), when(w.OldestFirst, "--reverse"),
		words("--fixed-strings", "--regexp-ignore-case"), each("--grep=", w.Saying), words("--stdin"), each("--glob=", w.FromRefs),
		words("--not"), each("--exclude=", w.Except), each("--glob=", w.NotRefs), when(w.Unpushed, "--remotes"), when(w.Unshared, "--alternate-refs"),
		words("--"), each(":(top,literal)", w.Touching),
	).feed(revs, "\n")
}

// Commits returns the ids of the commits that w selects.
func (r *Repo) Commits(ctx context.Context, w Walk) ([]string, error) {
	return w.command(r).lines(ctx)
}

// CommitsAndBoundary is [Repo.Commits], with those of their parents that w leaves out.
func (r *Repo) CommitsAndBoundary(ctx context.Context, w Walk) (commits, boundary []string, err error) {
	lines, err := w.command(r, "--boundary").lines(ctx)
	for _, line := range lines {
		if id, outside := strings.CutPrefix(line, "-"); outside {
			boundary = append(boundary, id)
		} else {
			commits = append(commits, id)
		}
	}
	return commits, boundary, err
}

// Reached lists the commits that w selects and the objects that only they hold, or
// just the files among those. Only a file or a directory has a Path; none has a Mode.
func (r *Repo) Reached(ctx context.Context, w Walk, onlyFiles bool) (objects []Entry, err error) {
	lines, err := w.command(r, append(when(onlyFiles, "--filter=object:type=blob", "--filter-provided-objects"), "--objects")...).lines(ctx)
	for _, line := range lines {
		id, path, _ := strings.Cut(line, " ")
		objects = append(objects, Entry{Path: path, ID: id})
	}
	return objects, err
}

// LogEntry is a commit as people read it, in UTF-8.
type LogEntry struct{ ID, Author, Subject, Message string }

// Log describes the commits that w selects.
func (r *Repo) Log(ctx context.Context, w Walk) (log []LogEntry, err error) {
	out, err := w.command(r, "--no-commit-header", "--encoding=UTF-8", "--format=%H%x00%an%x00%s%x00%B%x00").Output(ctx)
	for f := range slices.Chunk(strings.Split(string(out), "\x00"), 4) {
		if len(f) == 4 {
			log = append(log, LogEntry{strings.TrimSpace(f[0]), f[1], f[2], f[3]})
		}
	}
	return log, err
}

// Oneline returns "ID subject" for each commit that w selects.
func (r *Repo) Oneline(ctx context.Context, w Walk) ([]string, error) {
	return w.command(r, "--no-commit-header", "--format=%h %s").lines(ctx)
}

// ReflogEntry is a commit that a ref has been at, and how it came there.
type ReflogEntry struct{ Commit, Message string }

// Reflog lists where a ref has been, the latest first. With a limit, it lists no more than that.
func (r *Repo) Reflog(ctx context.Context, ref string, limit int) (entries []ReflogEntry, err error) {
	lines, err := r.command("read the reflog of "+ref, words("log", "--walk-reflogs", "--no-show-signature", "--format=%H %gs"),
		when(limit > 0, "--max-count="+strconv.Itoa(limit)), words(ref, "--")).lines(ctx)
	for _, line := range lines {
		commit, message, _ := strings.Cut(line, " ")
		entries = append(entries, ReflogEntry{commit, message})
	}
	return entries, err
}

// Reflogs is [Repo.Reflog] for many refs at once, by their full names.
func (r *Repo) Reflogs(ctx context.Context, refs []string) (map[string][]ReflogEntry, error) {
	logs := map[string][]ReflogEntry{}
	// For each entry that it prints, git looks at all the logs that it was given.
	const atOnce = 128
	for some := range slices.Chunk(refs, atOnce) {
		lines, err := r.command("read the reflogs", words("log", "--walk-reflogs", "--no-show-signature", "--ignore-missing", "--format=%gD%x00%H %gs", "--stdin")).
			feed(some, "\n").lines(ctx)
		if err != nil {
			return nil, err
		}
		for _, line := range lines {
			selector, entry, _ := strings.Cut(line, "\x00")
			ref, _, _ := strings.Cut(selector, "@{")
			commit, message, _ := strings.Cut(entry, " ")
			logs[ref] = append(logs[ref], ReflogEntry{commit, message})
		}
	}
	return logs, nil
}

// DropStaleReflog drops the entries whose commits are gone from the logs of refs.
func (r *Repo) DropStaleReflog(ctx context.Context, refs ...string) error {
	return r.command("mend the reflog", words("reflog", "expire", "--stale-fix", "--expire=never", "--expire-unreachable=never"), refs).Run(ctx)
}

// IsAncestor reports whether descendant holds ancestor in its history.
func (r *Repo) IsAncestor(ctx context.Context, ancestor, descendant string) (bool, error) {
	return r.command("compare histories", words("merge-base", "--is-ancestor", ancestor, descendant)).test(ctx)
}

// Holds reports whether tip descends from commit. Either may be gone, and then it does not.
func (r *Repo) Holds(ctx context.Context, tip, commit string) (bool, error) {
	ids, err := r.Lookup(ctx, commit, tip)
	if err != nil {
		return false, err
	}
	if slices.Contains(ids, "") {
		return false, nil
	}
	return r.IsAncestor(ctx, ids[0], ids[1])
}

// MergeBase returns the best of the [Repo.MergeBases], or "" if there is none.
func (r *Repo) MergeBase(ctx context.Context, commits ...string) (string, error) {
	bases, err := r.MergeBases(ctx, commits...)
	return cmp.Or(bases...), err
}

// MergeBases returns the latest commits that the first commit shares with any of the others.
func (r *Repo) MergeBases(ctx context.Context, commits ...string) ([]string, error) {
	return r.mergeBase(ctx, commits, "--all")
}

// SharedBases returns the latest commits that all the given ones share.
func (r *Repo) SharedBases(ctx context.Context, commits ...string) ([]string, error) {
	return r.mergeBase(ctx, commits, "--all", "--octopus")
}

// Independent returns those of the commits that none of the others holds.
func (r *Repo) Independent(ctx context.Context, commits ...string) ([]string, error) {
	return r.mergeBase(ctx, commits, "--independent")
}

func (r *Repo) mergeBase(ctx context.Context, commits []string, flags ...string) ([]string, error) {
	ids, err := r.command("compare histories", words("merge-base"), flags, commits).lines(ctx)
	// Git also exits with 1 if it cannot read a commit, but then it says so.
	if failure, ok := errors.AsType[*Error](err); ok && failure.ExitCode == 1 && failure.Stderr == "" {
		return nil, nil
	}
	return ids, err
}
