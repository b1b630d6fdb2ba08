package worktree

import (
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/git/refname"
	"github.com/orch/orch/internal/text"
)

const (
	// cryptName names git-crypt's directory in a git directory, and starts the names of its filters.
	cryptName      = "git-crypt"
	causePlainText = "plain text that git-crypt should encrypt (run `git-crypt unlock`, or give its path a rule in .gitattributes)"
	// cryptHeader starts each file that git-crypt has encrypted.
	cryptHeader = "\x00GITCRYPT\x00"
)

var cryptRule = text.Pattern(`(?m)^[^#\n]*\sfilter=` + cryptName)

// isUnlocked reports whether git has the filter of any key of git-crypt's.
func (p *Pool) isUnlocked() bool {
	for key := range p.config {
		if strings.HasPrefix(key, "filter."+cryptName) {
			return true
		}
	}
	return false
}

// linkKeys gives a worktree's git directory, to, the keys of the user's checkout,
// since git-crypt looks only there. Each has a link of its own, so that locking
// the checkout takes them all, and locking the worktree takes none of the user's.
func linkKeys(to string, checkout *git.Repo) (err error) {
	keys := filepath.Join(to, cryptName, "keys")
	for _, gitDir := range []string{checkout.GitDir, checkout.CommonDir} {
		if theirs := filepath.Join(gitDir, cryptName, "keys"); isDir(theirs) {
			err = errors.Join(err, os.MkdirAll(keys, 0o700), linkEntries(theirs, keys))
		}
	}
	return err
}

func (s *slot) linkKeys() error {
	if !s.pool.unlocked {
		return nil
	}
	return linkKeys(s.gitDir, s.pool.repo)
}

// leaveOutPlainText refuses the files that git-crypt would not encrypt, though
// their rule says so, or did when they were checked out, or they are copies of files that it encrypts.
func (sn *snapshot) leaveOutPlainText(ctx context.Context) error {
	s := sn.w.slot
	if len(sn.add) == 0 || !s.pool.unlocked && !sn.mayMeetCryptRule() {
		return nil
	}
	before, err := s.git().WithIndex(s.gitPath(baseIndex)).Attribute(ctx, "filter", true, sn.add...)
	if err != nil {
		return err
	}
	if err := sn.place(); err != nil {
		return err
	}
	now, err := s.next().Attribute(ctx, "filter", false, sn.add...)
	if err != nil {
		return err
	}
	copies, err := sn.copiesOfSecrets(ctx)
	if err != nil {
		return err
	}
	plain := pathSet{}
	var back []git.Change // the worker may have staged them
	for _, path := range sn.add {
		secret := copies[path] || strings.HasPrefix(before[path], cryptName) || strings.HasPrefix(now[path], cryptName)
		encrypted := strings.HasPrefix(now[path], cryptName) && s.pool.config["filter."+now[path]+".clean"] != ""
		if !secret || encrypted || !s.holdsNewPlainText(path) {
			continue
		}
		plain[path], sn.plainText = true, true
		sn.refuse(causePlainText, path)
		if old, tracked := s.base.Find(path); tracked {
			back = append(back, git.Change{New: git.Entry{Path: path, Mode: old.Mode, ID: old.ID()}})
		} else if err := sn.updateIndex(ctx, []string{path}, git.RemoveEntry); err != nil {
			return err
		}
	}
	sn.add = slices.DeleteFunc(sn.add, plain.covers)
	sn.index, err = s.applyChanges(ctx, sn.index, back)
	return err
}

// copiesOfSecrets returns the files to add that have just the plain text of an
// encrypted file, as one has that was moved, or that `sed -i.bak` has left.
func (sn *snapshot) copiesOfSecrets(ctx context.Context) (pathSet, error) {
	const minSize = 8 // less, such as "{}\n", is alike by chance
	s, bySize := sn.w.slot, map[int64][]string{}
	if !s.pool.unlocked {
		return nil, nil
	}
	for _, path := range sn.add {
		file := filepath.Join(s.dir, path)
		if size := stampOf(file).Size; size >= minSize && size <= maxComparedSize && isFile(file) {
			bySize[size] = append(bySize[size], path)
		}
	}
	var alike []string
	for i := range s.base.Len() {
		if entry := s.base.Entry(i); entry.Mode.IsFile() && bySize[int64(entry.Stat.Size)] != nil {
			alike = append(alike, entry.Path)
		}
	}
	if len(alike) == 0 {
		return nil, nil
	}
	filters, err := s.git().WithIndex(s.gitPath(baseIndex)).Attribute(ctx, "filter", true, alike...)
	if err != nil {
		return nil, err
	}
	secrets := map[[sha256.Size]byte]bool{}
	var suspects []string
	for path, filter := range filters {
		if !strings.HasPrefix(filter, cryptName) {
			continue
		}
		entry, _ := s.base.Find(path)
		plain, err := s.git().Smudged(ctx, git.Entry{Path: path, ID: entry.ID()})
		if err != nil {
			return nil, err
		}
		secrets[sha256.Sum256(plain)], suspects = true, append(suspects, bySize[int64(len(plain))]...)
		delete(bySize, int64(len(plain)))
	}
	return newPathSet(slices.DeleteFunc(suspects, func(path string) bool {
		content, _ := os.ReadFile(filepath.Join(s.dir, path)) // git refuses a file that cannot be read
		return !secrets[sha256.Sum256(content)]
	})), nil
}

// keepPlainTextOffBranch takes the worker's own commits, which may hold what was left
// out, off a branch that a person could build on or push. The save ref must have them.
func (sn *snapshot) keepPlainTextOffBranch(ctx context.Context) error {
	s := sn.w.slot
	if !sn.plainText {
		return nil
	}
	if err := sn.w.dropTakenBranch(ctx); err != nil {
		return err
	}
	if s.Branch == "" {
		return nil
	}
	return s.updateRefs(git.RefUpdate{Ref: refname.Branch(s.Branch), New: s.Commit})
}

// mayMeetCryptRule reports whether an attributes file above a file to add has a rule
// of git-crypt's, or may have had one. It spares most repositories a question to git.
func (sn *snapshot) mayMeetCryptRule() bool {
	s, seen := sn.w.slot, pathSet{}
	for _, name := range sn.add {
		for dir := path.Dir(name); !seen[dir]; dir = path.Dir(dir) {
			seen[dir] = true
			file := path.Join(dir, ".gitattributes")
			rules, err := os.ReadFile(filepath.Join(s.dir, file))
			_, tracked := s.base.Find(file)
			if cryptRule().Match(rules) || tracked && (err != nil || slices.Contains(sn.add, file)) {
				return true
			}
		}
	}
	return false
}

// holdsNewPlainText reports whether a path is a regular file that is neither
// encrypted, as those of a locked repository are, nor the blob that it was.
func (s *slot) holdsNewPlainText(path string) bool {
	name := filepath.Join(s.dir, path)
	if old, tracked := s.base.Find(path); !isFile(name) || tracked && s.pool.unconvertedID(name) == old.ID() {
		return false
	}
	file, err := os.Open(name)
	if err != nil {
		return true
	}
	defer file.Close()
	start, _ := io.ReadAll(io.LimitReader(file, int64(len(cryptHeader))))
	return string(start) != cryptHeader
}
