package merge

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/orch/orch/internal/proc"
)

// lockWait is how long a lock may be held by a git command that is merely busy.
const lockWait = 2 * time.Second

// removeStaleLocks removes what an interrupted landing held. Git's ref locks
// name no owner, so one counts as that landing's if it is as old as the
// landing, and does not go away by itself.
func (l landing) removeStaleLocks(ctx context.Context) error {
	note, err := os.Stat(l.intent)
	if err != nil {
		return ignoreMissing(err)
	}
	gitDirs, err := l.repo.git.GitDirs()
	if err != nil {
		return err
	}
	common := l.repo.git.CommonDir
	locks := []string{filepath.Join(common, l.ref+".lock"), filepath.Join(common, "reftable", "tables.list.lock")}
	for _, dir := range gitDirs {
		(&checkout{gitDir: dir}).unlockIndex()
		locks = append(locks, filepath.Join(dir, "HEAD.lock"), filepath.Join(dir, "reftable", "tables.list.lock"))
	}
	suspects := map[string]fs.FileInfo{}
	for _, path := range locks {
		if info, err := os.Stat(path); err == nil && info.ModTime().Sub(note.ModTime()).Abs() < 10*time.Minute {
			suspects[path] = info
		}
	}
	if len(suspects) == 0 {
		return nil
	}
	if err := proc.Sleep(ctx, lockWait); err != nil {
		return err
	}
	for path, before := range suspects {
		if now, err := os.Stat(path); err == nil && os.SameFile(before, now) && now.ModTime().Equal(before.ModTime()) {
			if err := removeIfPresent(path); err != nil {
				return err
			}
		}
	}
	return nil
}

// lockMark is the content of an index.lock that a landing took. It tells orch's
// stale lock from the lock of a git command that is still running.
const lockMark = "orch is landing here. If it was interrupted, run it again.\n"

// lockIndex keeps git away from the index, and makes the draft that replaces it.
func (c *checkout) lockIndex(ctx context.Context) error {
	c.unlockIndex()
	mark := c.draft() + ".mark"
	if err := os.WriteFile(mark, []byte(lockMark), 0o666); err != nil {
		return err
	}
	defer os.Remove(mark)
	for deadline := time.Now().Add(lockWait); ; {
		err := duplicate(mark, c.index()+".lock")
		if err == nil {
			break
		}
		if !errors.Is(err, fs.ErrExist) {
			return err
		}
		if time.Now().After(deadline) {
			return &ObstructedError{Dir: c.dir, Operation: "git command (it holds " + c.index() + ".lock)"}
		}
		if err := proc.Sleep(ctx, 20*time.Millisecond); err != nil {
			return err
		}
	}
	return ignoreMissing(duplicate(c.index(), c.draft()))
}

// unlockIndex removes a landing's files from the git directory, and no others.
func (c *checkout) unlockIndex() {
	for _, suffix := range []string{"", ".lock", ".mark"} {
		_ = os.Remove(c.draft() + suffix)
	}
	if content, _ := os.ReadFile(c.index() + ".lock"); string(content) == lockMark {
		_ = os.Remove(c.index() + ".lock")
	}
}

// duplicate gives a file a second name that must be free, or on a file system
// without hard links a copy. Either keeps the time by which git judges an index.
func duplicate(from, to string) error {
	if err := os.Link(from, to); err == nil || errors.Is(err, fs.ErrExist) {
		return err
	}
	info, err := os.Stat(from)
	if err != nil {
		return err
	}
	content, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	file, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	return errors.Join(err, file.Close(), os.Chtimes(to, time.Time{}, info.ModTime()))
}
