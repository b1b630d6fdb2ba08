package guard

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/orch/orch/internal/fspath"
	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/text"
)

// Status is how well a repository is guarded.
type Status struct {
	Routes []Route
	// Protected and Guarded are names and patterns of branches.
	Protected, Guarded []string
	// Steps say how to close the routes that are open.
	Steps    []string
	Warnings []string
}

// Route is some ways into a protected branch.
type Route struct {
	Ways string
	// Hook is the hook that closes the route, or "" if it is open.
	Hook string
	// closers are the hooks that would; the first is the one to add.
	closers []string
}

// Closed counts the routes that a hook watches.
func (s Status) Closed() (n int) {
	for _, route := range s.Routes {
		if route.Hook != "" {
			n++
		}
	}
	return n
}

// ReadStatus looks at the hooks that git would run in repo.
func ReadStatus(ctx context.Context, repo *git.Repo) (Status, error) {
	g, err := open(ctx, repo)
	if err != nil {
		return Status{}, err
	}
	defer g.close()
	h, err := g.findHooks(ctx)
	if err != nil {
		return Status{}, err
	}
	return g.status(ctx, h, repo.Top == "" && !g.isWired(h, hookTransaction)), nil
}

func (g *guard) status(ctx context.Context, h hooks, server bool) (s Status) {
	routes := []Route{
		{Ways: "merge commit, squash, cherry-pick", closers: []string{hookTransaction, "prepare-commit-msg"}},
		{Ways: "fast-forward, rebase, reset", closers: []string{hookTransaction}},
		{Ways: "push", closers: []string{hookPush}},
	}
	install := "orch hook install"
	if server {
		routes, install = []Route{{Ways: "push to this server", closers: []string{hookReceive}}}, install+" --server"
	}
	for _, route := range routes {
		step := ""
		switch i := slices.IndexFunc(route.closers, func(name string) bool { return g.isWired(h, name) }); {
		case i < 0:
			step = g.step(h, route.closers[0], install)
		case !server && switchedOff():
			step = "ORCH_GUARD=off is set, which switches the hooks off. Unset it."
		case h.isSwitchedOff(route.closers[i]):
			step = "The environment switches " + h.manager(route.closers[i]) + " off, and with it the hooks that it runs."
		default:
			route.Hook = route.closers[i]
		}
		if step != "" && !slices.Contains(s.Steps, step) {
			s.Steps = append(s.Steps, step)
		}
		s.Routes = append(s.Routes, route)
	}
	if !h.movable && h.isOurs(hookTransaction) {
		s.Warnings = append(s.Warnings, "each worktree has its own "+g.display(h.dir)+", so run `orch hook install` in each")
	}
	if h.lacksOrch() {
		s.Warnings = append(s.Warnings, "the orch that the hooks name is gone, so run `"+install+"` again")
	}

	p := g.protection(ctx)
	s.Protected = slices.Concat(p.names, p.patterns)
	r, err := g.rulesAt(ctx, g.defaultBranch.tip)
	if err != nil {
		s.Warnings = append(s.Warnings, "every merge is refused, because "+err.Error())
		return s
	}
	s.Guarded = text.NonEmpty(text.Each(r.workers, func(w plan.Worker) string { return w.Branch })...)
	s.Guarded = append(s.Guarded, text.Each(r.guard.Branches, func(b plan.GuardBranch) string { return b.Match })...)
	if g.defaultBranch.ref == "" {
		s.Warnings = append(s.Warnings, "there is no default branch to read rules from: make one, or name it with `git config init.defaultBranch NAME`")
	} else {
		s.Warnings = append(s.Warnings, g.uncommitted(r, g.defaultBranch.label())...)
	}
	return s
}

func (g *guard) display(path string) string { return text.Path(text.Relative(g.repo.Top, path)) }

// step says how to have a hook reach orch.
func (g *guard) step(h hooks, name, install string) string {
	line := "orch hook run " + name + ` "$@" || exit`
	switch manager, path := h.manager(name), filepath.Join(h.dir, name); {
	case h.canTake(name):
		return "Run: " + install
	case manager == "husky":
		return fmt.Sprintf("husky owns the %s hook. Make this the first line of %s:\n\n    %s", name, g.display(filepath.Join(h.dir, "..", name)), line)
	case manager == "lefthook":
		// Lefthook skips a command, but not a script, if HEAD has nothing to push.
		return fmt.Sprintf("lefthook owns the %[1]s hook. Put this line in .lefthook/%[1]s/orch.sh:\n\n    %[2]s\n\n"+
			"and add this to lefthook.yml:\n\n    %[1]s:\n      scripts:\n        orch.sh:\n          runner: sh\n          use_stdin: true", name, line)
	case manager == "pre-commit":
		return fmt.Sprintf("pre-commit owns the %[1]s hook. Add this under `repos` in .pre-commit-config.yaml:\n\n"+
			"    - repo: local\n      hooks:\n        - id: orch-%[1]s\n          name: orch\n          entry: orch hook run %[1]s\n"+
			"          language: system\n          stages: [%[1]s]\n          always_run: true\n          pass_filenames: false", name)
	case h.dir == os.DevNull:
		return "core.hooksPath switches all hooks off. Unset it, and run: " + install
	case fspath.Exists(path):
		return fmt.Sprintf("%s is tracked or shared, so orch leaves it alone. Add this line to it, ahead of anything that reads standard input:\n\n    %s", g.display(path), line)
	default:
		return fmt.Sprintf("%s is tracked or shared, so orch leaves it alone. Give it an executable file %s that holds:\n\n    #!/bin/sh\n    %s", g.display(h.dir), name, line)
	}
}

// unseen keeps "closed" from promising more than a hook can.
const unseen = `No hook sees git branch -C or -M, work that is copied (git cherry-pick -n, git apply),
or a command that switches hooks off (git push --no-verify).`

// Write shows the status to a person. Warnings are left to the caller.
func (s Status) Write(w io.Writer) error {
	screen := text.ScreenOf(w)
	guarded := "the branches of orch's own workers; add others under guard.branches in .orch/config.yaml"
	if len(s.Guarded) > 0 {
		guarded = strings.Join(s.Guarded, ", ") + ", and the branches of orch's own workers"
	}
	protected := cmp.Or(strings.Join(s.Protected, ", "), "nothing yet")
	var rows [][]string
	for _, route := range s.Routes {
		if route.Hook == "" {
			rows = append(rows, []string{screen.Paint(text.Red, "open"), route.Ways, ""})
		} else {
			rows = append(rows, []string{screen.Paint(text.Green, "closed"), route.Ways, screen.Paint(text.Faint, route.Hook+" hook")})
		}
	}
	steps := text.Each(s.Steps, func(step string) string { return "\n" + step + "\n" })
	_, err := fmt.Fprintf(w, "Protected: %s\nGuarded:   %s\n\n%s\n%s\n%s", text.Line(protected), text.Line(guarded), table(rows), unseen, strings.Join(steps, ""))
	return err
}
