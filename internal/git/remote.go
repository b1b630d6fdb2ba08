package git

import (
	"context"
	"strings"
)

// FetchURL returns the address that a fetch from the named remote goes to.
func (r *Repo) FetchURL(ctx context.Context, remote string) (string, error) {
	return r.command("find the remote", words("remote", "get-url", "--", remote)).Line(ctx)
}

// PushURL returns the address that a push to the named remote goes to.
func (r *Repo) PushURL(ctx context.Context, remote string) (string, error) {
	return r.command("find the remote", words("remote", "get-url", "--push", "--", remote)).Line(ctx)
}

// RemoteTip asks a remote for the id of a branch, by its full name. It is "" if there is none.
func (r *Repo) RemoteTip(ctx context.Context, remote, ref string) (string, error) {
	lines, err := r.command("", words("ls-remote", "--heads", "--", remote, ref)).lines(ctx)
	for _, line := range lines {
		if id, name, _ := strings.Cut(line, "\t"); name == ref {
			return id, err
		}
	}
	return "", err
}

// Fetch brings what refspec names and nothing else. It moves only the refs in refspec.
func (r *Repo) Fetch(ctx context.Context, remote, refspec string) error {
	return r.command("", words("fetch", "--quiet", "--no-tags", "--no-prune", "--no-recurse-submodules", "--no-write-fetch-head",
		"--refmap=", "--", remote, refspec)).Run(ctx)
}

// Push describes updates of a remote's refs. One whose Old is set is forced if
// it finds that there; any other must be a fast-forward or a new ref.
type Push struct {
	Remote  string
	Updates []RefUpdate
	// Internal is for refs that are orch's own. It makes all updates or none,
	// and neither runs the pre-push hook nor signs.
	Internal bool
}

// Push updates a remote's refs.
func (r *Repo) Push(ctx context.Context, p Push) error {
	var leases, refspecs []string
	for _, u := range p.Updates {
		leases = append(leases, when(u.Old != "", "--force-with-lease="+u.Ref+":"+u.Old)...)
		refspecs = append(refspecs, u.New+":"+u.Ref)
	}
	return r.command("", words("push", "--quiet", "--no-follow-tags"),
		when(p.Internal, "--atomic", "--no-verify", "--no-signed", "--recurse-submodules=no"), leases, words("--", p.Remote), refspecs).Run(ctx)
}

// Direction is the way in which [Repo.CopyLFS] copies.
type Direction string

// The directions.
const (
	ToRemote   Direction = "push"
	FromRemote Direction = "fetch"
)

// CopyLFS copies the large files of a commit, which git itself leaves to hooks.
func (r *Repo) CopyLFS(ctx context.Context, way Direction, remote, commit string) error {
	return r.command(string(way)+" large files", words("lfs", string(way), "--", remote, commit)).Run(ctx)
}
