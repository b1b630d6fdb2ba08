package remote

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/git/refname"
)

// On the git remote, a job's refs are refs/orch/SESSION/JOB/ followed by these.
// Each delivery of a job has a receipt ref of its own.
const (
	orderRef   = "order"
	receiptRef = "receipt-"
)

func farRefs(name string) string { return refname.Run(name) }

// errWithdrawn means that the coordinator no longer waits for the job.
var errWithdrawn = errors.New("its coordinator has withdrawn it")

// depot is the git remote through which parcels travel.
type depot struct {
	repo   *git.Repo
	remote string
	// turns keeps below the connections that an ssh server takes at once.
	turns chan struct{}
}

func newDepot(repo *git.Repo, remote string) *depot {
	return &depot{repo: repo, remote: remote, turns: make(chan struct{}, 4)}
}

// public is remote less what a URL may hold of credentials.
func public(remote string) string {
	u, err := url.Parse(remote)
	if err != nil || u.User == nil {
		return remote
	}
	if u.User = url.User(u.User.Username()); u.Scheme != "ssh" {
		u.User = nil
	}
	return u.String()
}

// reach proves quickly that the remote answers.
func (d *depot) reach(ctx context.Context) error {
	limited, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	_, err := d.repo.RemoteTip(limited, d.remote, refname.Branch("none"))
	return err
}

// talk runs a command that uses the network, and tries again after a failure.
func (d *depot) talk(ctx context.Context, command func() error) error {
	for pause := 250 * time.Millisecond; ; pause *= 4 {
		select {
		case d.turns <- struct{}{}:
		case <-ctx.Done():
			return ctx.Err()
		}
		err := command()
		<-d.turns
		if failure, ok := errors.AsType[*git.Error](err); !ok || pause > 4*time.Second {
			return err
		} else if strings.Contains(failure.Stderr, "(stale info)") {
			return errWithdrawn
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return err
		}
	}
}

// fetch copies the remote's refs under far to refs under near, and returns the
// ids of all that are there, by the rest of their names.
func (d *depot) fetch(ctx context.Context, far, near string, config ...string) (map[string]string, error) {
	err := d.talk(ctx, func() error { return d.repo.WithConfig(config...).Fetch(ctx, d.remote, "+"+far+"*:"+near+"*") })
	if err != nil {
		return nil, fmt.Errorf("fetch from %s: %w", public(d.remote), err)
	}
	refs, err := d.repo.Refs(ctx, near)
	found := map[string]string{}
	for ref, id := range refs {
		found[strings.TrimPrefix(ref, near)] = id
	}
	return found, err
}

// push makes all updates or none. One whose Old is set must find that there.
func (d *depot) push(ctx context.Context, updates ...git.RefUpdate) error {
	push := git.Push{Remote: d.remote, Updates: updates, Internal: true}
	if err := d.talk(ctx, func() error { return d.repo.Push(ctx, push) }); err != nil {
		return fmt.Errorf("push to %s: %w", public(d.remote), err)
	}
	return nil
}

// remove deletes the refs with the given names under prefix.
func (d *depot) remove(ctx context.Context, prefix string, names map[string]string) error {
	for some := range slices.Chunk(deletions(prefix, names), 500) {
		if err := d.push(ctx, some...); err != nil {
			return err
		}
	}
	return nil
}

func deletions(prefix string, names map[string]string) []git.RefUpdate {
	var updates []git.RefUpdate
	for _, name := range slices.Sorted(maps.Keys(names)) {
		updates = append(updates, git.RefUpdate{Ref: prefix + name})
	}
	return updates
}

// carryLFS pushes or fetches the large files of commit, which git leaves to hooks.
func (d *depot) carryLFS(ctx context.Context, way git.Direction, commit string) error {
	if stored, _ := os.ReadDir(filepath.Join(d.repo.CommonDir, "lfs", "objects")); len(stored) == 0 || commit == "" {
		return nil
	}
	return d.talk(ctx, func() error { return d.repo.CopyLFS(ctx, way, d.remote, commit) })
}
