package worktree

import (
	"context"
	"errors"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/text"
)

// ErrLocked means that git would store in plain text what git-crypt is to encrypt.
var ErrLocked = errors.New("this repository encrypts files with git-crypt, and is locked: what a worker wrote to them would be committed in plain text\n" +
	"run `git-crypt unlock` in your checkout, and run again")

const (
	// cryptName names git-crypt's directory in a git directory, and starts the names of its filters.
	cryptName      = "git-crypt"
	causePlainText = "plain text that git-crypt should encrypt (its key is locked, or its rule in .gitattributes is gone)"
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

// refuseLocked keeps a worker from starting where its own `git add` would store
// a secret in plain text. A pool looks only until it has found that it would not.
func (s *slot) refuseLocked() error {
	if s.pool.unlocked || s.pool.encryptsNothing.Load() {
		return nil
	}
	for i := range s.base.Len() {
		if name := s.base.Path(i); path.Base(name) == ".gitattributes" {
			rules, _ := os.ReadFile(filepath.Join(s.dir, name)) // a sparse worktree may lack it
			if cryptRule().Match(rules) {
				return ErrLocked
			}
		}
	}
	s.pool.encryptsNothing.Store(true)
	return nil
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
// their rule says so, or did when they were checked out.
func (sn *snapshot) leaveOutPlainText(ctx context.Context) error {
	s := sn.w.slot
	if !s.pool.unlocked || len(sn.add) == 0 {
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
	plain := pathSet{}
	for _, path := range sn.add {
		secret := strings.HasPrefix(before[path], cryptName) || strings.HasPrefix(now[path], cryptName)
		encrypted := strings.HasPrefix(now[path], cryptName) && s.pool.config["filter."+now[path]+".clean"] != ""
		if secret && !encrypted {
			plain[path] = true
			sn.refuse(causePlainText, path)
		}
	}
	sn.add = slices.DeleteFunc(sn.add, plain.covers)
	return nil
}
