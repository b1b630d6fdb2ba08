package confine

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/proc"
)

//go:embed hook.sh
var hookScript string

const guardHook = "reference-transaction"

// stashRefusal is given to git as the value of a boolean that only `git stash`
// reads, which then quotes it and stops. No hook could do that: `git stash pop`
// changes the files and the stash's log before it touches a ref.
const stashRefusal = "orch: git stash is refused, as all worktrees share one stash; commit instead"

// pushRefusal stops `git push` in the same way, with or without --no-verify.
const pushRefusal = "orch: git push is refused; orch lands the work once it has passed its checks"

// RefGuard makes a worker's git refuse to push, tag, stash or move other branches.
// It works through the environment and applies to one repository, so it changes
// nothing for the user or for repositories that a worker's tests create.
type RefGuard struct {
	refs, push string // each a value for GIT_CONFIG_PARAMETERS
	setup      string // refs without core.hooksPath; "" if the user has set that
	hooks      string
}

// NewRefGuard writes the guard's hooks and configuration into dir.
func NewRefGuard(ctx context.Context, repo *git.Repo, config git.Config, dir string) (g *RefGuard, err error) {
	own := cmp.Or(config["core.hookspath"], filepath.Join(repo.CommonDir, "hooks"))
	if strings.HasPrefix(own, "~") || strings.HasPrefix(own, "%(") {
		if own, err = repo.HooksDir(ctx); err != nil {
			return nil, err
		}
	}
	settings := fmt.Appendf(nil, "[stash]\nshowStat = %s\n[gc]\nauto = 0\n[maintenance]\nauto = false\n", git.QuoteValue(stashRefusal))
	// Gemini CLI hides the user's global configuration, and with it who they are.
	for _, key := range []string{"name", "email"} {
		if value := config["user."+key]; value != "" {
			settings = fmt.Appendf(settings, "[user]\n%s = %s\n", key, git.QuoteValue(value))
		}
	}
	g = &RefGuard{hooks: filepath.Join(dir, "hooks")}
	if config["core.hookspath"] == "" {
		if g.setup, err = include(repo, filepath.Join(dir, "setup.config"), settings); err != nil {
			return nil, err
		}
	}
	settings = fmt.Appendf(settings, "[core]\nhooksPath = %s\n", git.QuoteValue(g.hooks))
	if g.refs, err = include(repo, filepath.Join(dir, "refs.config"), settings); err != nil {
		return nil, err
	}
	if g.push, err = include(repo, filepath.Join(dir, "push.config"), fmt.Appendf(nil, "[push]\nfollowTags = %s\n", git.QuoteValue(pushRefusal))); err != nil {
		return nil, err
	}
	return g, g.writeHooks(g.hooks, own, repo.Dir())
}

// include writes settings to file, and returns the parameters that apply them to repo alone.
func include(repo *git.Repo, file string, settings []byte) (string, error) {
	common := git.EscapeGlob(repo.CommonDir)
	var parameters []string
	for _, gitDir := range []string{common, common + "/worktrees/*"} {
		parameters = append(parameters, proc.Quote("includeIf.gitdir:"+gitDir+".path")+"="+proc.Quote(file))
	}
	return strings.Join(parameters, " "), os.WriteFile(file, settings, 0o644)
}

// writeHooks installs the guard's hook, and one that passes the call on
// for each hook that the repository has, or that setup may install.
func (g *RefGuard) writeHooks(dir, own, checkout string) error {
	if err := os.Mkdir(dir, 0o755); err != nil {
		return err
	}
	script := fmt.Sprintf("#!/bin/sh\nguard=%s\nown=%s\ncheckout=%s\n%s", proc.Quote(g.refs), proc.Quote(own), proc.Quote(checkout), hookScript)
	if !filepath.IsAbs(own) {
		own = filepath.Join(checkout, own)
	}
	names := []string{guardHook, "pre-commit", "prepare-commit-msg", "commit-msg", "post-commit"}
	entries, _ := os.ReadDir(own) // many repositories have none
	for _, entry := range entries {
		if !strings.Contains(entry.Name(), ".") {
			names = append(names, entry.Name())
		}
	}
	for _, name := range names {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(script), 0o755); err != nil {
			return err
		}
	}
	return nil
}

// Env returns the variables that put a worker under the guard. It may move
// branch, and those that it creates, which are listed in the file at made.
func (g *RefGuard) Env(branch, made string) []string {
	// Unlike GIT_CONFIG_COUNT, this survives the agents that set their own.
	return []string{"GIT_CONFIG_PARAMETERS=" + g.refs + " " + g.push, "ORCH_BRANCH=" + branch, "ORCH_NEW_BRANCHES=" + made}
}

// ForSetup returns the variables that, after those of [RefGuard.Env], let setup
// commands install hooks in hooksDir, where their git looks for them. Installers
// refuse a core.hooksPath, so the guard's hook lies there until undo is called.
func (g *RefGuard) ForSetup(hooksDir string) (env []string, undo func() error, err error) {
	hook := filepath.Join(hooksDir, guardHook)
	if g.setup != "" {
		env = []string{"GIT_CONFIG_PARAMETERS=" + g.setup + " " + g.push}
	}
	return env, func() error { return os.RemoveAll(hook) }, os.Symlink(filepath.Join(g.hooks, guardHook), hook)
}

// SetupHooksEnv returns the variables by which a worker's git runs those hooks
// in dir that the repository lacks. dir may be "".
func SetupHooksEnv(dir string) []string {
	return []string{"ORCH_SETUP_HOOKS=" + dir, "ORCH_SETUP_HOOKS_PATH=" + proc.Quote("core.hooksPath") + "=" + proc.Quote(dir)}
}

// HookEnv returns the variables for the repository's own hooks. Those may do
// anything but push.
func (g *RefGuard) HookEnv() []string { return []string{"GIT_CONFIG_PARAMETERS=" + g.push} }
