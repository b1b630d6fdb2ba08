// Package doctor finds what would keep a run from working on this machine.
package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/orch/orch/internal/confine"
	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/guard"
	"github.com/orch/orch/internal/job/agent"
	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/run/store"
	"github.com/orch/orch/internal/text"
)

// Level says how much a finding matters.
type Level string

// The levels.
const (
	OK      Level = "ok"
	Advice  Level = "advice"  // a run works without it
	Problem Level = "problem" // a run would stop
)

// Finding is the state of one thing. Unless that is OK, Detail gives the fix.
type Finding struct {
	Check  string `json:"check"`
	Level  Level  `json:"level"`
	Detail string `json:"detail"`
}

// Examine checks the machine and the repository that holds dir. It writes
// nothing but a trial commit that no ref holds.
func Examine(ctx context.Context, dir string) []Finding {
	e := examination{plan: &plan.Plan{}}
	if repo := e.checkGit(ctx, dir); repo != nil {
		e.checkCommits(ctx, repo)
		e.checkPlan(ctx, repo)
		e.checkHooks(ctx, repo)
	}
	e.checkAgents(ctx)
	e.checkSandbox()
	return e.findings
}

type examination struct {
	findings []Finding
	plan     *plan.Plan // or the configuration alone
}

func (e *examination) add(check string, level Level, detail string) {
	e.findings = append(e.findings, Finding{check, level, detail})
}

// judge adds err as a problem, or else that all is well, and reports whether it is.
func (e *examination) judge(check string, err error, well string) bool {
	if err != nil {
		e.add(check, Problem, err.Error())
	} else {
		e.add(check, OK, well)
	}
	return err == nil
}

func (e *examination) checkGit(ctx context.Context, dir string) *git.Repo {
	version, err := git.At(dir).Version(ctx)
	if !e.judge("git", cmp.Or(err, git.At(dir).CheckVersion(ctx)), version) {
		return nil
	}
	repo, err := git.Open(ctx, dir)
	if err != nil {
		e.add("repository", Problem, err.Error())
		return nil
	}
	e.judge("repository", repo.CheckNotMadeBare(ctx), repo.Dir())
	return repo
}

func (e *examination) checkCommits(ctx context.Context, repo *git.Repo) {
	config, configErr := repo.Config(ctx)
	empty, treeErr := repo.MakeTree(ctx)
	err := cmp.Or(configErr, treeErr, repo.CheckCommit(ctx, empty, git.Config{}))
	author, _ := repo.Author(ctx)
	if !e.judge("identity", err, author) {
		return
	}
	if config.Signs() {
		e.judge("signing", repo.CheckCommit(ctx, empty, config), "commits are signed with "+cmp.Or(config["gpg.format"], "openpgp"))
	} else {
		e.add("signing", OK, "commits are not signed, as commit.gpgSign is off")
	}
}

func (e *examination) checkPlan(ctx context.Context, repo *git.Repo) {
	root := store.Of(repo).Root
	if _, err := os.Stat(filepath.Join(root, plan.DefaultFile)); errors.Is(err, fs.ErrNotExist) {
		config, err := plan.LoadConfig(root)
		if err != nil {
			e.add("config", Problem, err.Error())
			return
		}
		e.plan = config
		e.add("plan", Advice, "there is no "+plan.DefaultFile+": write one with `orch init`")
		return
	}
	loaded, err := plan.Load(plan.In(ctx, repo))
	if err != nil {
		e.add("plan", Problem, err.Error())
		return
	}
	e.plan = loaded.Plan
	e.add("plan", OK, plan.DefaultFile+" has "+text.Count(len(e.plan.Workers), "worker"))
}

func (e *examination) checkHooks(ctx context.Context, repo *git.Repo) {
	status, err := guard.ReadStatus(ctx, repo)
	if err != nil {
		e.add("hooks", Advice, err.Error())
		return
	}
	level, detail := OK, "merges and pushes by hand are held to their scope too"
	if len(status.Steps) > 0 {
		level = Advice
		detail = fmt.Sprintf("%d of %d ways to merge or push by hand are not guarded; runs are, all the same\n%s",
			len(status.Routes)-status.Closed(), len(status.Routes), strings.Join(status.Steps, "\n"))
	}
	if status.Closed() > 0 && len(status.Warnings) > 0 {
		level, detail = Advice, detail+"\n"+strings.Join(status.Warnings, "\n")
	}
	e.add("hooks", level, detail)
}

func (e *examination) checkAgents(ctx context.Context) {
	var ready, problems, missing []string
	for _, found := range agent.Detect(ctx, e.plan.Agents, e.plan.Agent) {
		switch {
		case found.Problem == nil:
			ready = append(ready, found.Name)
		case found.Installed, found.Name == e.plan.Agent:
			problems = append(problems, found.Problem.Error())
		default:
			missing = append(missing, found.Problem.Error())
		}
	}
	unconfined := *e.plan
	unconfined.Sandbox = "" // that has a check of its own
	switch err := agent.Preflight(ctx, &unconfined); {
	case err != nil:
		e.add("agents", Problem, err.Error())
	case len(ready) == 0:
		e.add("agents", Advice, "no agent is ready; workers with `run` need none\n"+strings.Join(append(problems, missing...), "\n"))
	case len(problems) > 0:
		e.add("agents", Advice, "ready: "+strings.Join(ready, ", ")+"\n"+strings.Join(problems, "\n"))
	default:
		e.add("agents", OK, "ready: "+strings.Join(ready, ", "))
	}
}

func (e *examination) checkSandbox() {
	switch sandbox, err := confine.Find(); {
	case e.plan.Sandbox == plan.SandboxOff:
		e.add("sandbox", Advice, "the plan says `sandbox: off`, so workers can write whatever you can")
	case err == nil:
		e.add("sandbox", OK, sandbox.Name+" works")
	case e.plan.Sandbox == plan.SandboxRequired:
		e.add("sandbox", Problem, "the plan requires one, but "+err.Error())
	default:
		e.add("sandbox", Advice, "workers can write whatever you can, as "+err.Error())
	}
}
