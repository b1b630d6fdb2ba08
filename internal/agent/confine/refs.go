// Package confine keeps a worker to its worktree: off the refs that all
// worktrees share and, under bubblewrap, off the files of others.
//
// Both stop mistakes. Neither stops a program that means to get out.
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
)

//go:embed hook.sh
var hookScript string

// stashRefusal is given to git as the value of a boolean that only `git stash`
// reads, which then quotes it and stops. No hook could do that: `git stash pop`
// changes the files and the stash's log before it touches a ref.
const stashRefusal = "orch: git stash is refused, as all worktrees share one stash; commit instead"

// RefGuard makes a worker's git refuse to move other branches or use the stash.
// It works through the environment and applies to one repository, so it changes
// nothing for the user or for repositories that a worker's tests create.
type RefGuard struct{ parameters string }

// NewRefGuard writes the guard's hooks and configuration into dir.
func NewRefGuard(ctx context.Context, repo *git.Repo, dir string) (*RefGuard, error) {
	config, err := repo.Config(ctx)
	if err != nil {
		return nil, err
	}
	own := cmp.Or(config["core.hookspath"], filepath.Join(repo.CommonDir, "hooks"))
	if strings.HasPrefix(own, "~") || strings.HasPrefix(own, "%(") {
		if own, err = repo.Git("config", "--type=path", "core.hooksPath").Line(ctx); err != nil {
			return nil, err
		}
	}
	included, hooks := filepath.Join(dir, "gitconfig"), filepath.Join(dir, "hooks")
	common := git.EscapeGlob(repo.CommonDir)
	var parameters []string
	for _, gitDir := range []string{common, common + "/worktrees/*"} {
		parameters = append(parameters, shellQuote("includeIf.gitdir:"+gitDir+".path")+"="+shellQuote(included))
	}
	g := &RefGuard{strings.Join(parameters, " ")}

	settings := fmt.Appendf(nil, "[core]\nhooksPath = %s\n[stash]\nshowStat = %s\n[gc]\nauto = 0\n[maintenance]\nauto = false\n",
		configQuote(hooks), configQuote(stashRefusal))
	// Gemini CLI hides the user's global configuration, and with it who they are.
	for _, key := range []string{"name", "email"} {
		if value := config["user."+key]; value != "" {
			settings = fmt.Appendf(settings, "[user]\n%s = %s\n", key, configQuote(value))
		}
	}
	if err := os.WriteFile(included, settings, 0o644); err != nil {
		return nil, err
	}
	return g, g.writeHooks(hooks, own, repo.Dir())
}

// writeHooks installs the guard's two hooks, and one that passes the call on
// for each hook that the repository has.
func (g *RefGuard) writeHooks(dir, own, checkout string) error {
	if err := os.Mkdir(dir, 0o755); err != nil {
		return err
	}
	script := fmt.Sprintf("#!/bin/sh\nguard=%s\nown=%s\ncheckout=%s\n%s", shellQuote(g.parameters), shellQuote(own), shellQuote(checkout), hookScript)
	if !filepath.IsAbs(own) {
		own = filepath.Join(checkout, own)
	}
	names := []string{"reference-transaction", "pre-push"}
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
	return []string{"GIT_CONFIG_PARAMETERS=" + g.parameters, "ORCH_BRANCH=" + branch, "ORCH_NEW_BRANCHES=" + made}
}

func shellQuote(s string) string { return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'" }

func configQuote(s string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(s) + `"`
}
