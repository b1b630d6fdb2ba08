// Package forge pushes a branch for review, and opens and reads its pull request
// through a [Host].
package forge

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/git/refname"
	"github.com/orch/orch/internal/text"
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

// Push points branch at commit on the remote. It replaces only what is listed in
// ours, so that nobody's commit to the pull request is lost.
func (f *Forge) Push(ctx context.Context, branch, commit string, ours []string) error {
	ref := refname.Branch(branch)
	address, err := f.repo.PushURL(ctx, f.PushRemote)
	if err != nil {
		return err
	}
	theirs, err := f.repo.RemoteTip(ctx, address, ref)
	if err != nil {
		return err
	}
	if theirs == commit {
		return nil
	}
	update := git.RefUpdate{Ref: ref, New: commit, Old: theirs}
	foreign := theirs != "" && !slices.Contains(ours, theirs)
	if foreign {
		update.Old = ""
	}
	err = f.repo.WithConfig("remote."+f.PushRemote+".mirror=false", "advice.pushUpdateRejected=false").
		Push(ctx, git.Push{Remote: f.PushRemote, Updates: []git.RefUpdate{update}})
	if err != nil && foreign {
		return fmt.Errorf("%s on %s is at %s, which orch did not push, so it is left alone: take what you need from it, then remove it with `git push %s --delete %s`",
			branch, f.PushRemote, text.ShortID(theirs), text.Word(f.PushRemote), text.Word(branch))
	}
	return err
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
	return f.repo.Oneline(ctx, f.TargetRef()+".."+refname.Branch(f.target))
}
