// Package forge pushes a branch for review, and opens and reads its pull request
// through a [Host].
package forge

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/git/refname"
)

// Forge is where work for one target branch is proposed.
type Forge struct {
	// Remote holds the target. PushRemote receives the branch; it differs for a fork.
	Remote, PushRemote string

	repo    *git.Repo
	target  string
	remotes map[string]string // URL by name
}

// Find chooses the remotes as `git pull` and `git push` would on target.
func Find(repo *git.Repo, config git.Config, target string) (*Forge, error) {
	f := &Forge{repo: repo, target: target, remotes: map[string]string{}}
	var last string
	for key, value := range config {
		if rest, ok := strings.CutPrefix(key, "remote."); ok && strings.HasSuffix(rest, ".url") {
			last = strings.TrimSuffix(rest, ".url")
			f.remotes[last] = value
		}
	}
	switch f.Remote = f.known(config["branch."+target+".remote"], "origin"); {
	case len(f.remotes) == 0:
		return nil, errors.New("a pull request needs a remote, and this repository has none: add one with `git remote add origin URL`")
	case len(f.remotes) == 1:
		f.Remote = last
	case f.Remote == "":
		return nil, fmt.Errorf("cannot tell which remote holds %s: say so with `git config branch.%[1]s.remote NAME`", target)
	}
	f.PushRemote = f.known(config["branch."+target+".pushremote"], config["remote.pushdefault"], f.Remote)
	return f, nil
}

// known returns the first of names that is a remote.
func (f *Forge) known(names ...string) string {
	for _, name := range names {
		if f.remotes[name] != "" {
			return name
		}
	}
	return ""
}

// Replace points branch at commit on the push remote, if it is still at old, which is "" for a new one.
func (f *Forge) Replace(ctx context.Context, branch, old, commit string) error {
	return f.repo.WithConfig("remote."+f.PushRemote+".mirror=false", "advice.pushUpdateRejected=false").
		Push(ctx, git.Push{Remote: f.PushRemote, Updates: []git.RefUpdate{{Ref: refname.Branch(branch), New: commit, Old: old}}})
}

// Target is the remote's target as git names it, such as origin/main.
func (f *Forge) Target() string { return f.Remote + "/" + f.target }

// TargetRef holds the remote's target as last fetched.
func (f *Forge) TargetRef() string { return refname.Remote(f.Remote, f.target) }

// Fetch brings [Forge.TargetRef] up to date, and changes no other ref.
func (f *Forge) Fetch(ctx context.Context) error {
	return f.repo.Fetch(ctx, f.Remote, "+"+refname.Branch(f.target)+":"+f.TargetRef())
}

// Unpushed returns "ID subject" for each commit of the local target that the remote's lacks.
func (f *Forge) Unpushed(ctx context.Context) ([]string, error) {
	return f.repo.Oneline(ctx, git.Walk{From: []string{refname.Branch(f.target)}, Not: []string{f.TargetRef()}})
}
