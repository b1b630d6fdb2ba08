package worktree

import (
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/proc"
)

// A slot with id ID has these files in the pool's directory, besides the
// worktree ID itself. Ids are random and never used twice.
const (
	recordSuffix   = ".json"     // its record, and the lock of whoever holds it
	preparedSuffix = ".prepared" // what setup put there
	reminderSuffix = ".reminder" // of the lease, for whoever recovers it
	redirectSuffix = ".redirect" // what leads programs away from the user's checkout
	backupSuffix   = ".backup"   // of its kept paths
	hooksSuffix    = ".hooks"    // the hooks that setup installed
	partialSuffix  = ".limbo"    // the worktree, while it is made or removed
	tempSuffix     = ".orch"     // added to a file's name while it is written

	slotIDBytes = 5
	recordSize  = 4096
)

// state says what may be done to a worktree whose holder is gone.
type state string

const (
	unfinished state = ""       // half made, half recycled or half removed: it holds no work
	leased     state = "leased" // it may hold work
	idle       state = "idle"
	aside      state = "aside" // it holds work that no commit can: a person decides
)

// record is what a slot tells the next process that locks it.
type record struct {
	State    state
	Recipe   string
	Tree     string        // what the base index holds
	Index    stamp         // of the base index
	Commit   string        // of the last lease
	Branch   string        `json:",omitempty"`
	Save     string        `json:",omitempty"`
	Saved    bool          `json:",omitempty"` // what is written from now on is not work
	Prepared bool          `json:",omitempty"` // the lease's setup is over
	Perm     uint32        // of a new directory
	Took     time.Duration `json:",omitempty"` // to fill it when it was new

	Kept     origin `json:",omitzero"`  // of the kept paths
	Backup   origin `json:",omitzero"`  // of their backup
	Mirrored int64  `json:",omitempty"` // when the two last matched
}

// slot is one worktree of the pool, locked by this process.
type slot struct {
	record
	pool   *Pool
	id     string
	dir    string
	gitDir string
	lock   *proc.Lock
	repo   *git.Repo

	// quarantine is open from a snapshot to the end of its lease. The writers write to it.
	quarantine *git.Quarantine
	writer     *git.TreeWriter
	commits    *git.CommitWriter

	base  *git.Index // the files as they were checked out
	watch *watch     // nil if nothing is known of what was touched
	known *leftovers // from a scan just now, which the checkout need not repeat

	writable []string // of the lease that has it, or is about to
}

// tracks reports whether the base index has a file or a directory at path.
func (s *slot) tracks(path string) bool {
	_, isFile := s.base.Find(path)
	from, to := s.base.Under(path)
	return isFile || from < to
}

func (p *Pool) slotAt(id string) *slot {
	q := p.repo.Quarantine()
	return &slot{
		pool: p, id: id, dir: filepath.Join(p.dir, id), gitDir: filepath.Join(p.repo.CommonDir, "worktrees", "orch-"+id),
		quarantine: q, writer: q.Repo().TreeWriter(), commits: q.CommitWriter(p.identity),
	}
}

func isSlotID(id string) bool {
	raw, err := hex.DecodeString(id)
	return err == nil && len(raw) == slotIDBytes
}

// lockSlot returns nil if the slot is held by someone else, or gone.
func (p *Pool) lockSlot(id string) (*slot, error) {
	s := p.slotAt(id)
	var err error
	s.lock, err = proc.TryLock(s.dir + recordSuffix)
	if errors.Is(err, proc.ErrLocked) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	// Naming both directories keeps git out of any repository around the pool.
	s.repo = git.At(s.dir).With("GIT_DIR="+s.gitDir, "GIT_WORK_TREE="+s.dir, s.marker())
	data, err := os.ReadFile(s.dir + recordSuffix)
	if err != nil {
		s.unlock()
		return nil, ignoreMissing(err)
	}
	if json.Unmarshal(data, &s.record) != nil && exists(s.dir) {
		s.record = record{State: aside}
	}
	return s, nil
}

// newSlot makes a worktree with no files in it yet.
func (p *Pool) newSlot(commit string) (s *slot, err error) {
	if err := p.makeDir(); err != nil {
		return nil, err
	}
	for s == nil {
		id := make([]byte, slotIDBytes)
		_, _ = rand.Read(id)
		if s, err = p.lockSlot(hex.EncodeToString(id)); err != nil {
			return nil, err
		}
	}
	s.Recipe, s.Commit = p.recipe, commit
	if err := s.create(); err != nil {
		return nil, errors.Join(fmt.Errorf("make a worktree: %w", err), s.destroy())
	}
	return s, nil
}

// create lets the worktree appear with its proof of ownership already inside.
func (s *slot) create() error {
	partial := s.dir + partialSuffix
	if err := errors.Join(s.write(), os.Mkdir(partial, 0o777)); err != nil {
		return err
	}
	var stat unix.Stat_t
	if err := unix.Stat(partial, &stat); err != nil {
		return err
	}
	s.Perm = permissions(&stat)
	if err := os.WriteFile(filepath.Join(partial, ".git"), []byte(s.gitLink()), 0o666); err != nil {
		return err
	}
	if err := os.Rename(partial, s.dir); err != nil {
		return err
	}
	return s.createGitDir()
}

// write replaces the record with one write into a block that it already has,
// so that neither a kill nor a full disk can tear it.
func (s *slot) write() error {
	data, err := json.Marshal(s.record)
	if err != nil {
		return err
	}
	file, err := os.OpenFile(s.dir+recordSuffix, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(file, "%-*s\n", recordSize-1, data)
	return errors.Join(err, file.Close())
}

func (s *slot) setState(to state) error {
	s.State = to
	return s.write()
}

func (s *slot) unlock() {
	s.stopWatching()
	s.writer.Close()
	s.commits.Close()
	s.quarantine.Close()
	s.lock.Unlock()
}

// marker is in the environment of every process that works in the worktree.
// The id is in the name, so that it survives a pool within a pool.
func (s *slot) marker() string { return proc.Marker(s.id) }

func (s *slot) gitLink() string { return "gitdir: " + s.gitDir + "\n" }

// owned reports whether the directory is still the worktree that the pool
// made. One that a person made in its place has another git directory.
func (s *slot) owned() bool {
	return isDir(s.dir) && hasContent(filepath.Join(s.dir, ".git"), s.gitLink())
}

// destroy removes the slot and unlocks it. A directory that is not provably
// the pool's stays, and is the pool's no longer.
func (s *slot) destroy() error {
	defer s.unlock()
	s.stopWatching()
	if s.owned() {
		if err := s.setState(unfinished); err != nil {
			return err
		}
		if err := os.Rename(s.dir, s.dir+partialSuffix); err != nil {
			return err
		}
	}
	err := s.removeGitDir()
	// The record goes last, so that a later process can finish what this one cannot.
	for _, suffix := range []string{partialSuffix, preparedSuffix, preparedSuffix + tempSuffix, reminderSuffix, redirectSuffix, backupSuffix, hooksSuffix, recordSuffix} {
		if err == nil {
			err = removeAll(s.dir + suffix)
		}
	}
	if err != nil {
		return fmt.Errorf("remove a worktree: %w", err)
	}
	return nil
}

// git is for the pool's own commands in the worktree. They run no hook, and no
// setting can make them overlook a change or write an unusual index.
func (s *slot) git() *git.Repo {
	repo := s.repo
	if s.quarantine.IsOpen() {
		repo = repo.With(s.quarantine.Env())
	}
	return repo.With("GIT_INDEX_VERSION=2", "GIT_LITERAL_PATHSPECS=1").WithConfig(
		"core.hooksPath=/dev/null", "core.fsmonitor=false", "core.untrackedCache=false", "core.splitIndex=false",
		"core.ignoreStat=false", "core.trustctime=true", "core.checkStat=default", "core.sparseCheckout=false",
		"index.sparse=false", "submodule.recurse=false")
}
