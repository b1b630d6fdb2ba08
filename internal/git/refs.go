package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/orch/orch/internal/git/refname"
)

// CurrentBranch is the branch that HEAD names, or "" if HEAD is detached.
func (r *Repo) CurrentBranch(ctx context.Context) (string, error) {
	ref, err := r.command("read HEAD", words("symbolic-ref", "--quiet", "HEAD")).Line(ctx)
	return refname.Short(ref), unlessNo(err)
}

// SetHead points HEAD at a branch or, if that is "", at a commit. It changes no file.
func (r *Repo) SetHead(ctx context.Context, branch, commit string) error {
	return r.command("move HEAD", when(branch != "", "symbolic-ref", "HEAD", refname.Branch(branch)),
		when(branch == "", "update-ref", "--no-deref", "HEAD", commit)).Run(ctx)
}

// Refs maps the full name of each ref under the given prefixes to its id.
func (r *Repo) Refs(ctx context.Context, prefixes ...string) (map[string]string, error) {
	lines, err := r.command("list refs", words("for-each-ref", "--format=%(objectname) %(refname)"), prefixes).lines(ctx)
	refs := map[string]string{}
	for _, line := range lines {
		id, name, _ := strings.Cut(line, " ")
		refs[name] = id
	}
	return refs, err
}

// Branch is a local or remote-tracking branch. All names are full.
type Branch struct {
	Ref, Tip string
	Upstream string
	Target   string // set if the branch is a symbolic ref
	Current  bool   // HEAD names it
}

// Branches lists the branches that hold any of the given commits, or else all,
// in the order of their names.
func (r *Repo) Branches(ctx context.Context, holding ...string) (branches []Branch, err error) {
	lines, err := r.command("list branches", words("for-each-ref", "--format=%(refname) %(objectname) %(upstream) %(symref) %(HEAD)"),
		each("--contains=", holding), words(refname.Branches, refname.Remotes)).lines(ctx)
	for _, line := range lines {
		if f := strings.SplitN(line, " ", 5); len(f) == 5 {
			branches = append(branches, Branch{Ref: f[0], Tip: f[1], Upstream: f[2], Target: f[3], Current: f[4] == "*"})
		}
	}
	return branches, err
}

// RefUpdate sets Ref to New, or deletes it if New is empty. With Old set, it
// does so only if the ref still has that value; all zeros ask that it has none.
type RefUpdate struct{ Ref, New, Old string }

// WithRescue returns u and, if no other ref holds the commit that u replaces,
// an update that keeps that commit.
func (r *Repo) WithRescue(ctx context.Context, u RefUpdate) ([]RefUpdate, error) {
	if u.Old == "" {
		return []RefUpdate{u}, nil
	}
	holders, err := r.command("find what holds "+u.Ref, words("for-each-ref", "--count=2", "--format=%(refname)", "--contains", u.Old)).Line(ctx)
	if holders == u.Ref {
		return []RefUpdate{u, {Ref: refname.Rescued + u.Old, New: u.Old}}, err
	}
	return []RefUpdate{u}, err
}

// UpdateRefs applies all updates or none.
func (r *Repo) UpdateRefs(ctx context.Context, reason string, updates ...RefUpdate) error {
	return r.updateRef(reason).Stdin(strings.NewReader(refScript("", updates))).Run(ctx)
}

// LockRefs is [Repo.UpdateRefs] in two steps. It returns once the refs are
// locked and the hooks have agreed. The caller must call abort, which does
// nothing after commit.
func (r *Repo) LockRefs(ctx context.Context, reason string, updates ...RefUpdate) (commit func() error, abort func(), err error) {
	p, err := r.updateRef(reason).Start(ctx)
	if err == nil {
		err = p.transact("start\x00"+refScript("", updates), "prepare")
	}
	// Git aborts when its input ends.
	return func() error { return cmp.Or(p.transact("", "commit"), p.Wait()) }, func() { _ = p.Wait() }, err
}

func (r *Repo) updateRef(reason string) *Command {
	// These outlast the moments for which git gc locks refs.
	patient := r.WithConfig("core.filesRefLockTimeout=2000", "reftable.lockTimeout=10000")
	return patient.command("update refs", words("update-ref", "-m", reason, "-z", "--stdin"))
}

// refScript is the input of git update-ref, with option before each update.
func refScript(option string, updates []RefUpdate) string {
	var script strings.Builder
	for _, u := range updates {
		if u.New == "" {
			fmt.Fprintf(&script, "%sdelete %s\x00%s\x00", option, u.Ref, u.Old)
		} else {
			fmt.Fprintf(&script, "%supdate %s\x00%s\x00%s\x00", option, u.Ref, u.New, u.Old)
		}
	}
	return script.String()
}

// transact sends git update-ref a script and then a step, and waits until that
// is done. After an error the process has ended.
func (p *Process) transact(script, step string) error {
	_, err := io.WriteString(p.In, script+step+"\x00")
	for answer := ""; err == nil && answer != step+": ok\n"; {
		answer, err = p.Out.ReadString('\n')
	}
	if err != nil {
		return cmp.Or(p.Wait(), errors.New("no ref was updated"))
	}
	return nil
}

// RefWriter updates refs through one long-lived git process, and runs no hooks.
// That process is sheltered, so a signal that ends orch's process group lets it
// finish its transaction and leave no lock file behind.
type RefWriter struct{ session }

// RefWriter returns a writer, which the caller must close.
func (r *Repo) RefWriter() *RefWriter {
	return &RefWriter{session{command: r.Sheltered().WithConfig("core.hooksPath=/dev/null").updateRef("orch")}}
}

// Update applies all updates or none. It follows no symbolic ref.
func (w *RefWriter) Update(updates ...RefUpdate) error {
	return w.ask(context.Background(), func(p *Process) error {
		return p.transact("start\x00"+refScript("option no-deref\x00", updates), "commit")
	})
}

// BranchMove returns the updates that point a branch at commit, and keep what
// only it held. A branch that is checked out stays where it is.
func (r *Repo) BranchMove(ctx context.Context, branch, commit string) ([]RefUpdate, error) {
	ref := refname.Branch(branch)
	if checkout, err := r.CheckedOutIn(ctx, ref); err != nil {
		return nil, err
	} else if checkout != "" {
		return nil, nil
	}
	old, err := r.Lookup(ctx, ref)
	if err != nil {
		return nil, err
	} else if old[0] == commit {
		return nil, nil
	}
	return r.WithRescue(ctx, RefUpdate{Ref: ref, New: commit, Old: old[0]})
}
