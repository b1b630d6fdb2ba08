package worktree

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/text"
)

// UncommittableError means that the worker left something that a commit cannot
// hold. Release sets the worktree aside whole, and [Pool.Clean] keeps it.
type UncommittableError struct {
	Cause string
	Paths []string
	Dir   string
}

func (e *UncommittableError) Error() string {
	return fmt.Sprintf("a commit cannot hold %s: %s; the files are kept in %s", e.Cause, text.Paths(e.Paths, 5), e.Dir)
}

const (
	causeNested    = "a nested repository"
	causeSubmodule = "changes inside a submodule"
	causeRefused   = "a file that git refuses"
	causeGone      = "a worktree that was removed or replaced"
)

// snapshot turns the files of a worktree into a tree: what `git add --all`
// would stage, had nobody set index flags or run setup. It builds on the base
// index and leaves the worker's as it is.
type snapshot struct {
	w           *Worktree
	maxFileSize int64
	trackedOnly bool

	index, placed *git.Index // as it is so far, and as git last got it

	candidates pathSet  // paths whose files decide their entries
	untracked  []string // paths to search for new files
	staged     pathSet  // by the worker
	gitlinks   pathSet  // among those
	add, drop  []string
	unskip     []string

	tree      string
	hidden    bool // the worker's own sparse checkout hides files
	plainText bool // a file was left out because git-crypt would not encrypt it
	problem   *UncommittableError
}

// next is [slot.git] on the index of the task commit.
func (s *slot) next() *git.Repo { return s.git().WithIndex(s.gitPath(nextIndex)) }

// place writes the index out, for [slot.next].
func (sn *snapshot) place() error {
	s := sn.w.slot
	if sn.placed == sn.index {
		return nil
	}
	sn.placed = sn.index
	if sn.index == s.base {
		return s.placeBase(nextIndex)
	}
	return s.writeIndex(nextIndex, sn.index)
}

// take leaves out what a commit cannot hold, and notes that as the problem.
func (sn *snapshot) take(ctx context.Context) error {
	s := sn.w.slot
	if err := s.quarantine.Open(); err != nil {
		return err
	}
	sn.tree = s.Tree
	owned := sn.repair()
	if !owned {
		return nil
	}
	if err := s.repairGitDir(); err != nil {
		return err
	}
	d, err := s.scan()
	if err != nil {
		return err
	}
	for _, path := range sn.w.edited(sn.w.prepared.Editable) {
		delete(sn.w.prepared.Untracked, path)
	}
	sn.index = s.base
	if sn.w.rescue {
		d.missing = nil
	}
	sn.candidates, sn.untracked, sn.staged, sn.gitlinks = newPathSet(d.tracked()), d.extra, pathSet{}, pathSet{}
	if err := sn.takeStaged(ctx, d.missing); err != nil {
		return err
	}
	if err := sn.sort(ctx); err != nil {
		return err
	}
	// First, or git would not look into a directory that took a file's place.
	if err := sn.updateIndex(ctx, sn.drop, git.RemoveEntry); err != nil {
		return err
	}
	if err := sn.findNew(ctx); err != nil {
		return err
	}
	if err := sn.leaveOutLarge(ctx); err != nil {
		return err
	}
	if err := sn.leaveOutPlainText(ctx); err != nil {
		return err
	}
	return sn.writeTree(ctx)
}

// repair restores a .git file that the worker deleted, and reports whether the
// directory is the pool's worktree.
func (sn *snapshot) repair() bool {
	s := sn.w.slot
	link := filepath.Join(s.dir, ".git")
	if sn.w.isSameDir() && !exists(link) {
		_ = setContent(link, s.gitLink())
	}
	switch {
	case s.owned():
		return true
	case sn.w.isSameDir():
		sn.refuse(causeNested, ".")
	default:
		sn.refuse(causeGone, ".")
	}
	return false
}

func (sn *snapshot) refuse(cause, path string) {
	if sn.problem == nil {
		sn.problem = &UncommittableError{Cause: cause, Dir: sn.w.slot.dir}
	}
	if sn.problem.Cause == cause && !slices.Contains(sn.problem.Paths, path) {
		sn.problem.Paths = append(sn.problem.Paths, path)
	}
}

// takeStaged carries over what only the worker's index tells: files added by
// force, files taken out of git's care, modes, and moved submodules.
func (sn *snapshot) takeStaged(ctx context.Context, missing []string) error {
	s := sn.w.slot
	if index := stampOf(s.gitPath("index")); index == s.Index || index.Size == 0 {
		return nil
	}
	staged, err := s.git().DiffStaged(ctx, s.Tree)
	if err != nil {
		return ctx.Err() // an index that git cannot read tells nothing
	}
	if err := sn.spareHidden(ctx, missing); err != nil {
		return err
	}
	var taken []git.Change
	for _, c := range staged {
		switch {
		case sn.w.isPrepared(c.New.Path):
			continue
		case c.Status == 'U':
			sn.candidates[c.New.Path] = true
			continue
		case c.New.Mode == filemode.Empty:
			delete(sn.candidates, c.New.Path)
			sn.untracked = append(sn.untracked, c.New.Path)
		default:
			sn.candidates[c.New.Path], sn.staged[c.New.Path] = true, true
			sn.gitlinks[c.New.Path] = c.New.Mode == filemode.Submodule
		}
		taken = append(taken, c)
	}
	sn.index, err = s.applyChanges(ctx, sn.index, taken)
	return err
}

// spareHidden keeps the files that are only missing because the worker made
// its checkout sparse.
func (sn *snapshot) spareHidden(ctx context.Context, missing []string) error {
	if len(missing) == 0 {
		return nil
	}
	entries, err := sn.w.slot.git().Staged(ctx, ifFew(missing)...)
	gone := newPathSet(missing)
	for _, entry := range entries {
		if entry.SkipWorktree && gone[entry.Path] {
			delete(sn.candidates, entry.Path)
			sn.hidden = true
		}
	}
	return err
}

// sort decides for each candidate whether it is added or dropped.
func (sn *snapshot) sort(ctx context.Context) error {
	s := sn.w.slot
	for _, path := range slices.Sorted(maps.Keys(sn.candidates)) {
		info, err := lstatIn(s.dir, path)
		if err != nil {
			return err
		}
		entry, _ := s.base.Find(path)
		isDir := info != nil && info.IsDir()
		switch {
		case isDir && (entry.Mode == filemode.Submodule || sn.gitlinks[path]):
			if err := sn.sortSubmodule(ctx, path, entry); err != nil {
				return err
			}
		case isDir:
			sn.drop, sn.untracked = append(sn.drop, path), append(sn.untracked, path)
		case sn.w.isPrepared(path):
		case info == nil || !info.Mode().IsRegular() && info.Mode()&os.ModeSymlink == 0:
			sn.drop = append(sn.drop, path)
		default:
			sn.add = append(sn.add, path)
			if entry.SkipWorktree {
				sn.unskip = append(sn.unskip, path)
			}
		}
	}
	return nil
}

func (sn *snapshot) sortSubmodule(ctx context.Context, path string, base git.IndexEntry) error {
	s, recorded := sn.w.slot, ""
	if base.Mode == filemode.Submodule {
		recorded = base.ID()
	} else if !s.declaredSubmodules(ctx)[path] {
		sn.refuse(causeNested, path)
		sn.drop = append(sn.drop, path)
		return nil
	}
	holdsWork, err := submoduleHoldsWork(ctx, filepath.Join(s.dir, path), recorded)
	if holdsWork {
		sn.refuse(causeSubmodule, path)
	} else if !sn.gitlinks[path] || exists(filepath.Join(s.dir, path, ".git")) {
		sn.add = append(sn.add, path)
	}
	return err
}

// findNew adds the untracked files that git does not ignore.
func (sn *snapshot) findNew(ctx context.Context) error {
	s := sn.w.slot
	sn.untracked = slices.DeleteFunc(sn.untracked, sn.w.prepared.Untracked.covers)
	if len(sn.untracked) == 0 {
		return nil
	}
	for _, name := range sn.untracked {
		// Git overlooks a repository in a directory that it already tracks.
		if path.Base(name) == ".git" && (exists(filepath.Join(s.dir, name, "HEAD")) || isFile(filepath.Join(s.dir, name))) {
			sn.refuse(causeNested, path.Dir(name))
		}
	}
	if err := sn.place(); err != nil {
		return err
	}
	found, err := unignored(ctx, s.next(), sn.untracked)
	for _, name := range found {
		name, isRepo := strings.CutSuffix(name, "/")
		_, tracked := s.base.Find(name)
		switch {
		case sn.w.prepared.Untracked.covers(name), sn.trackedOnly && !tracked:
		case isRepo:
			sn.refuse(causeNested, name)
		default:
			sn.add = append(sn.add, name)
		}
	}
	return err
}

// leaveOutLarge refuses files over the limit, unless LFS stores them or the
// base has them already.
func (sn *snapshot) leaveOutLarge(ctx context.Context) error {
	s, large := sn.w.slot, pathSet{}
	for _, path := range sn.add {
		if sn.maxFileSize <= 0 || stampOf(filepath.Join(s.dir, path)).Size <= sn.maxFileSize {
			continue
		}
		if err := sn.place(); err != nil {
			return err
		}
		filter, err := s.next().Attribute(ctx, "filter", false, path)
		if err != nil {
			return err
		}
		if filter[path] == "lfs" && s.pool.config["filter.lfs.clean"]+s.pool.config["filter.lfs.process"] != "" {
			continue
		}
		if entry, ok := s.base.Find(path); ok {
			if id, _ := s.next().HashFile(ctx, path); id == entry.ID() || s.isAsCheckedOut(ctx, entry, id) {
				continue
			}
		}
		large[path] = true
		sn.refuse("a file over "+text.Bytes(sn.maxFileSize), path)
	}
	sn.add = slices.DeleteFunc(sn.add, large.covers)
	return nil
}

func (sn *snapshot) writeTree(ctx context.Context) (err error) {
	s := sn.w.slot
	if err := sn.updateIndex(ctx, sn.unskip, git.NoSkipWorktree); err != nil {
		return err
	}
	if err := sn.addFiles(ctx); err != nil {
		return err
	}
	if err := sn.leaveOutUnchanged(ctx); err != nil {
		return err
	}
	if sn.index != s.base {
		sn.tree, err = s.writer.Write(ctx, sn.index)
	}
	return err
}

// addFiles takes git's refusal of a file, by its name, its permissions or a
// filter, as the worker's failure and not the pool's.
func (sn *snapshot) addFiles(ctx context.Context) error {
	err := sn.updateIndex(ctx, sn.add, git.AddFile)
	if refusal := sn.w.slot.refusal(ctx, err); refusal != nil {
		sn.refuse(fmt.Sprintf("%s (%s)", causeRefused, text.Line(refusal.Stderr)), ".")
		return nil //nolint:nilerr // it is the snapshot's problem now
	} else if err != nil {
		return err
	}
	for _, path := range sn.add {
		if _, added := sn.index.Find(path); !added {
			sn.refuse(causeRefused, path)
		}
	}
	return nil
}

func (sn *snapshot) updateIndex(ctx context.Context, paths []string, update git.IndexUpdate) error {
	index, err := sn.w.slot.edit(sn.index, paths, func(part *git.Repo) error { return part.UpdateIndex(ctx, update, paths) })
	if err == nil {
		sn.index = index
	}
	return err
}
