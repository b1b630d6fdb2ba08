package remote

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/git/refname"
	"github.com/orch/orch/internal/proc"
)

// On the git remote, a job's refs are refs/orch/SESSION/JOB/ followed by these.
// Each delivery of a job has a receipt ref of its own, and each thing that it is told a told ref.
const (
	orderRef   = "order"
	receiptRef = "receipt-"
	toldRef    = "told-"
)

// remoteRefs is the prefix of the refs of a session or a job on the git remote.
func remoteRefs(name string) string { return refname.Run(name) }

// errWithdrawn means that the coordinator no longer waits for the job.
var errWithdrawn = errors.New("its run has withdrawn it")

// gitRemote is the git remote through which orders and receipts travel.
type gitRemote struct {
	repo   *git.Repo
	remote string
	// connections limits those that are open, since an ssh server takes only a few at once.
	connections chan struct{}
}

func newGitRemote(repo *git.Repo, remote string) *gitRemote {
	return &gitRemote{repo: repo, remote: remote, connections: make(chan struct{}, 4)}
}

// withoutCredentials is remote less what a URL may hold of credentials.
func withoutCredentials(remote string) string {
	u, _ := url.Parse(remote) // a name or an scp address is no URL
	if u == nil || u.User == nil {
		return remote
	}
	u.User = url.User(u.User.Username())
	if u.Scheme != "ssh" {
		u.User = nil
	}
	return u.String()
}

// ping proves quickly that the remote answers.
func (d *gitRemote) ping(ctx context.Context) error {
	limited, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	_, err := d.repo.RemoteTip(limited, d.remote, refname.Branch("none"))
	return err
}

// withRetry runs a command that uses the network, and tries again after a failure.
func (d *gitRemote) withRetry(ctx context.Context, command func() error) error {
	for pause := 250 * time.Millisecond; ; pause *= 4 {
		select {
		case d.connections <- struct{}{}:
		case <-ctx.Done():
			return ctx.Err()
		}
		err := command()
		<-d.connections
		if failure, ok := errors.AsType[*git.Error](err); !ok || pause > 4*time.Second {
			return err
		} else if strings.Contains(failure.Stderr, "(stale info)") {
			return errWithdrawn
		}
		if proc.Sleep(ctx, pause) != nil {
			return err
		}
	}
}

// fetch copies the remote's refs under from to refs under to, and returns the
// ids of all that are there, by the rest of their names.
func (d *gitRemote) fetch(ctx context.Context, from, to string, config ...string) (map[string]string, error) {
	err := d.withRetry(ctx, func() error { return d.repo.WithConfig(config...).Fetch(ctx, d.remote, "+"+from+"*:"+to+"*") })
	if err != nil {
		return nil, fmt.Errorf("fetch from %s: %w", withoutCredentials(d.remote), err)
	}
	refs, err := d.repo.Refs(ctx, to)
	found := map[string]string{}
	for ref, id := range refs {
		found[strings.TrimPrefix(ref, to)] = id
	}
	return found, err
}

// push makes all updates or none. One whose Old is set must find that there.
func (d *gitRemote) push(ctx context.Context, updates ...git.RefUpdate) error {
	push := git.Push{Remote: d.remote, Updates: updates, Internal: true}
	if err := d.withRetry(ctx, func() error { return d.repo.Push(ctx, push) }); err != nil {
		return fmt.Errorf("push to %s: %w", withoutCredentials(d.remote), err)
	}
	return nil
}

// remove deletes the refs with the given names under prefix.
func (d *gitRemote) remove(ctx context.Context, prefix string, names map[string]string) error {
	for some := range slices.Chunk(deletions(prefix, names), 500) {
		if err := d.push(ctx, some...); err != nil {
			return err
		}
	}
	return nil
}

func deletions(prefix string, names map[string]string) []git.RefUpdate {
	var updates []git.RefUpdate
	for name := range names {
		updates = append(updates, git.RefUpdate{Ref: prefix + name})
	}
	return updates
}

// copyLFS pushes or fetches the large files of commit, which git leaves to hooks.
func (d *gitRemote) copyLFS(ctx context.Context, way git.Direction, commit string) error {
	if stored, _ := os.ReadDir(filepath.Join(d.repo.CommonDir, "lfs", "objects")); len(stored) == 0 || commit == "" {
		return nil
	}
	return d.withRetry(ctx, func() error { return d.repo.CopyLFS(ctx, way, d.remote, commit) })
}
