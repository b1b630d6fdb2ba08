package remote

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/orch/orch/internal/atomicfile"
	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/git/refname"
	"github.com/orch/orch/internal/job"
)

// session lets a later process find and decrypt a run's orders and receipts. Its file is in
// the run's directory for as long as the git remote may hold any.
type session struct {
	Run  string `json:"run"`
	Name string `json:"name"`
	Git  string `json:"git"`
	Key  []byte `json:"key"`
}

func sessionPath(runDir string) string { return filepath.Join(runDir, "remote.json") }

func readSession(runDir string) (s session, err error) {
	data, err := os.ReadFile(sessionPath(runDir))
	if err != nil {
		return s, err
	}
	if err := json.Unmarshal(data, &s); err != nil {
		return s, fmt.Errorf("read %s: %w", sessionPath(runDir), err)
	}
	return s, nil
}

func openSession(opts Options) (session, error) {
	s, err := readSession(opts.Dir)
	if errors.Is(err, fs.ErrNotExist) {
		s = session{Run: opts.Run, Name: opts.Run + "-" + hex.EncodeToString(random(4)), Key: random(32)}
	} else if err != nil {
		return s, err
	}
	if s.Git == opts.Remote.Git {
		return s, nil
	}
	s.Git = opts.Remote.Git
	data, err := json.Marshal(s)
	if err != nil {
		return s, err
	}
	return s, atomicfile.WriteDurably(sessionPath(opts.Dir), data, 0o600)
}

func random(n int) []byte {
	data := make([]byte, n)
	_, _ = rand.Read(data) // it cannot fail
	return data
}

func (s session) ticket(id job.ID) Ticket {
	return Ticket{Session: s.Name, Job: id, Git: withoutCredentials(s.Git), Key: s.Key}
}

// localRefs is the prefix of the coordinator's copies of the session's refs.
func (s session) localRefs() string { return refname.Integration(s.Run, "remote/") }

// Sweep removes from the git remote all refs of the run in runDir, none of
// whose jobs may be open. Work there that no job has collected, such as that of
// a machine that was given up for lost, goes to the refs that it returns.
func Sweep(ctx context.Context, repo *git.Repo, runDir string) (rescued []string, err error) {
	s, err := readSession(runDir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	if rescued, err = s.sweep(ctx, repo); err != nil {
		return rescued, fmt.Errorf("%s* is still on the git remote: %w", remoteRefs(s.Name), err)
	}
	return rescued, os.Remove(sessionPath(runDir))
}

func (s session) sweep(ctx context.Context, repo *git.Repo) (rescued []string, err error) {
	d := newGitRemote(repo, s.Git)
	swept := map[string]string{}
	// A machine pushes only while its order is there, so a second look finds the last.
	for {
		refs, err := d.fetch(ctx, remoteRefs(s.Name), s.localRefs(), strictFetch)
		if err != nil {
			return rescued, err
		}
		fresh := maps.Clone(refs)
		maps.DeleteFunc(fresh, func(name, id string) bool { return swept[name] == id })
		if len(fresh) == 0 {
			return rescued, repo.UpdateRefs(ctx, "orch: sweep", deletions(s.localRefs(), refs)...)
		}
		more, err := s.rescue(ctx, repo, fresh)
		rescued = append(rescued, more...)
		if err != nil {
			return rescued, err
		}
		if err := d.remove(ctx, remoteRefs(s.Name), fresh); err != nil {
			return rescued, err
		}
		swept = refs
	}
}

// rescue gives a ref to the work in the given receipts that has none.
func (s session) rescue(ctx context.Context, repo *git.Repo, messages map[string]string) (rescued []string, err error) {
	own, err := repo.Refs(ctx, refname.Run(s.Run), refname.Rescued)
	if err != nil {
		return nil, err
	}
	kept := map[string]bool{"": true}
	for ref, id := range own {
		kept[id] = kept[id] || !strings.HasPrefix(ref, s.localRefs())
	}
	objects := repo.Objects()
	defer objects.Close()
	var updates []git.RefUpdate
	for _, name := range slices.Sorted(maps.Keys(messages)) {
		id, kind, _ := strings.Cut(name, "/")
		if kind == orderRef || strings.HasPrefix(kind, toldRef) {
			continue
		}
		r, err := readMessage[receipt](ctx, objects, s.ticket(job.ID(id)), messages[name])
		if err != nil {
			r.Saved = messages[name] // whatever it is, it is kept whole
		}
		if !kept[r.Saved] {
			ref := refname.Rescued + s.Run + "-" + id + "-" + strings.TrimPrefix(kind, receiptRef)
			kept[r.Saved], rescued, updates = true, append(rescued, ref), append(updates, git.RefUpdate{Ref: ref, New: r.Saved})
		}
	}
	return rescued, repo.UpdateRefs(ctx, "orch: sweep", updates...)
}
