// Package store finds a repository's runs, and reads them from their journals.
package store

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/proc"
	"github.com/orch/orch/internal/run/journal"
	"github.com/orch/orch/internal/run/schedule"
)

// ErrNone means that a repository has no runs.
var ErrNone = errors.New("no runs yet: start one with `orch run TEXT` or `orch phase run`")

// Store holds the runs of one repository.
type Store struct {
	// Dir has a directory for each run, in git's common directory.
	Dir string
	// Root is the checkout whose .orch/ gets the reports.
	Root string
}

// Of returns the store of repo.
func Of(repo *git.Repo) Store {
	return Store{Dir: filepath.Join(repo.CommonDir, "orch", "runs"), Root: cmp.Or(repo.Top, repo.CommonDir)}
}

// IDs returns the ids of all runs, the one most recently active first.
func (s Store) IDs() ([]string, error) {
	entries, err := os.ReadDir(s.Dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var ids []string
	active := map[string]time.Time{}
	for _, entry := range entries {
		// A run that crashed before its first event never was.
		if info, err := os.Stat(s.New(entry.Name()).JournalPath()); err == nil && info.Size() > 0 {
			ids, active[entry.Name()] = append(ids, entry.Name()), info.ModTime()
		}
	}
	slices.Reverse(ids)
	slices.SortStableFunc(ids, func(a, b string) int { return active[b].Compare(active[a]) })
	return ids, nil
}

// New returns the run with the given id, with nothing read yet.
func (s Store) New(id string) *Run {
	r := &Run{State: &schedule.State{}, ID: id, Dir: filepath.Join(s.Dir, id), Root: s.Root}
	r.reader.Path = r.JournalPath()
	return r
}

// Open reads the run with the given id, or with an id that has this as its
// only start or end, or that of `orch run` which has a task of that name. The id "" or "latest" is the run most recently active.
func (s Store) Open(id string) (*Run, error) {
	ids, err := s.IDs()
	if err != nil {
		return nil, err
	}
	switch {
	case len(ids) == 0:
		return nil, ErrNone
	case slices.Contains(ids, id):
		ids = []string{id}
	case id != "" && id != "latest":
		if run := s.ofTask(id); run != nil {
			return run, nil
		}
		ids = slices.DeleteFunc(ids, func(other string) bool { return !strings.HasPrefix(other, id) && !strings.HasSuffix(other, id) })
		if len(ids) != 1 {
			return nil, fmt.Errorf("%d runs match %q: `orch runs` lists them", len(ids), id)
		}
	}
	for _, id := range ids {
		r := s.New(id)
		if err := r.Refresh(nil); err != nil {
			return nil, err
		}
		if r.Plan != nil { // or else its first event is torn
			return r, nil
		}
	}
	return nil, ErrNone
}

// ofTask returns the latest run of `orch run` that has the named task, or nil.
func (s Store) ofTask(name string) *Run {
	for _, run := range s.Tasks() {
		if run.Invoked.Task == name || run.Task(name) != nil {
			return run
		}
	}
	return nil
}

// Tasks reads the runs of `orch run`, the one most recently active first. It spends no
// replay on the journal of a plan, which can be long, and leaves out what it cannot read.
func (s Store) Tasks() (runs []*Run) {
	ids, _ := s.IDs()
	for _, id := range ids {
		r := s.New(id)
		content, _ := os.ReadFile(r.JournalPath())
		if !bytes.Contains(content, []byte(`"task":"`)) {
			continue
		}
		if err := r.Refresh(nil); err == nil && r.Invoked.Task != "" {
			runs = append(runs, r)
		}
	}
	return runs
}

// All reads every run, the one most recently active first. It leaves out those
// with a damaged journal, unless that is the first: the person may mean that one.
func (s Store) All() ([]*Run, error) {
	all, damaged, err := s.ReadAll()
	if len(damaged) > 0 {
		if _, err := s.Open("latest"); err != nil {
			return nil, err
		}
	}
	return all, err
}

// ReadAll reads every run. Of a damaged one, only the id and the paths hold.
func (s Store) ReadAll() (whole, damaged []*Run, err error) {
	ids, err := s.IDs()
	if err != nil {
		return nil, nil, err
	}
	for _, id := range ids {
		r := s.New(id)
		switch err := r.Refresh(nil); {
		case errors.Is(err, journal.ErrDamaged):
			damaged = append(damaged, r)
		case err != nil:
			return nil, nil, err
		case r.Plan != nil:
			whole = append(whole, r)
		}
	}
	return whole, damaged, nil
}

// Find returns the id of the last run started with the given key. Failing
// that, it is one whose key cannot be read, or "".
func (s Store) Find(key string) (string, error) {
	ids, err := s.FindAll(key)
	return cmp.Or(ids...), err
}

// FindAll returns the ids of the runs started with the given key, the last
// first. Failing that, it is one whose key cannot be read, if there is one.
func (s Store) FindAll(key string) ([]string, error) {
	ids, err := s.IDs()
	if err != nil {
		return nil, err
	}
	var found, unreadable []string
	started := map[string]time.Time{}
	for _, id := range ids {
		var first struct {
			Time time.Time `json:"time"`
			Key  string    `json:"key"`
		}
		err := s.New(id).reader.Read(func(line []byte) error {
			if err := json.Unmarshal(line, &first); err != nil {
				return err
			}
			return journal.ErrEnough
		})
		if errors.Is(err, journal.ErrDamaged) {
			unreadable = []string{id}
		} else if err != nil {
			return nil, err
		}
		if first.Key == key {
			found, started[id] = append(found, id), first.Time
		}
	}
	if len(found) == 0 {
		return unreadable, nil
	}
	slices.SortStableFunc(found, func(a, b string) int { return started[b].Compare(started[a]) })
	return found, nil
}

// Current returns the ids of the runs that a person may be following: those that
// a process holds, and then the one most recently active.
func (s Store) Current() ([]string, error) {
	ids, err := s.IDs()
	if err != nil {
		return nil, err
	}
	var current []string
	for _, id := range ids {
		live, err := proc.Locked(s.New(id).lockPath())
		if err != nil {
			return nil, err
		}
		if live {
			current = append(current, id)
		}
	}
	if len(ids) > 0 && !slices.Contains(current, ids[0]) {
		current = append(current, ids[0])
	}
	return current, nil
}
