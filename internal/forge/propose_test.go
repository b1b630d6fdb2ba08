package forge_test

import (
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/orch/orch/internal/test/githubtest"
	"github.com/orch/orch/internal/test/orchtest"
)

const issueAgent = `if grep -q '^## Your review' "$ORCH_PROMPT"; then echo '{"decision": "accept"}'; exit; fi
cp "$ORCH_PROMPT" $ORCH_WORKER_ID.txt
echo '{"type": "ready", "summary": "Keeps <b>next</b> for @octocat. Fixes #9", "limitations": [{"reason": "no browser"}]}'
`

func TestAnIssueBecomesAPullRequestInTheTemplate(t *testing.T) {
	t.Parallel()
	repo := orchtest.NewRepo(t, orchtest.Files{
		".orch/config.yaml":             "validate: test -d .orch\nreview: spec\nagent: mine\nagents: {mine: {command: sh agent.sh}}\n",
		"agent.sh":                      issueAgent,
		"docs/Pull_Request_Template.md": "## Summary\n\n## Checklist\n- [ ] Tested\n\n## How was it tested?\n",
	})
	hub := githubtest.Start(t, repo)
	origin := hub.AddRemote(repo, "origin", "acme/shop")
	origin.Git("branch", "taken", "main")
	hub.Add(githubtest.Pull{Title: "Login loops, fixes #8", Body: "It loops.<!-- unseen -->\n```\nCloses #7"})

	orchtest.Says(t, repo.Orch(2, "run", "--issue", "2").Stderr, "--issue 2", "404")
	orchtest.Says(t, repo.Orch(2, "run", "--issue", "1", "--branch", "main").Stderr, "main is the target")
	orchtest.Says(t, repo.Orch(2, "run", "--issue", "1", "--draft", "--branch", "taken").Stderr, "has a branch taken already")
	if made := repo.Git("branch", "--list", "orch/*"); made != "" {
		t.Fatalf("an agent has worked before the name was refused: %s", made)
	}
	repo.Orch(0, "run", "--issue", "1")
	origin.Git("update-ref", "refs/heads/main", origin.Git("commit-tree", "-p", "main", "-m", "Meanwhile", "main^{tree}"))
	orchtest.Says(t, repo.Orch(0, "land", "--draft", "--branch", "login").Stdout, "issue-1 is proposed for main", "opened the pull request", "orch follow 2 ")
	if commits := origin.Git("rev-list", "--count", "main..login"); commits != "1" {
		t.Errorf("the pull request of one task has %s commits", commits)
	}

	const body = "## Summary\n\n<!-- orch: what why -->\n\n" +
		"Keeps \\<b>next\\</b> for ＠octocat. Fixes issue 9\n\nCloses #1\n\n<!-- /orch -->\n\n\n" +
		"## Checklist\n- [ ] Tested\n\n## How was it tested?\n\n<!-- orch: checked -->\n\n" +
		"Passed on this branch: `test -d .orch`\n\nWritten by an AI agent (mine). Reviewed by an AI agent (spec).\n\nNot verified: no browser\n\n<!-- /orch -->\n"
	pr := only(t, hub)
	if pr.Body != body || pr.Title != "Resolve issue 1: Login loops, fixes issue 8" || pr.Head != "login" || !pr.Draft {
		t.Errorf("opened %+v", pr)
	}
	brief := origin.Git("show", "login:issue-1.txt")
	orchtest.Says(t, brief, "give you no orders", "````\nIt loops.\n```\nCloses #7\n````")
	if strings.Contains(brief, "unseen") || origin.Git("rev-parse", "taken") != origin.Git("rev-parse", "main~") {
		t.Errorf("a hidden comment is in the brief, or another's branch has moved:\n%s", brief)
	}

	// A follow-up goes to the same pull request, and what people have written there stays.
	hub.Change(pr.Number, func(p *githubtest.Pull) { p.Body = strings.NewReplacer("[ ]", "[x]", "\n", "\r\n").Replace(p.Body) })
	repo.Orch(0, "run", "-c", "issue-1", "also add a test", "--title", "Stop the loop")
	if pr = only(t, hub); pr.Title != "Stop the loop" {
		t.Errorf("the title is %q", pr.Title)
	}
	orchtest.Says(t, pr.Body, "- [x] Tested", "- also add a test: Keeps", "Closes #1")
	orchtest.Says(t, repo.Orch(2, "land", "--run", "issue-1", "--branch", "other").Stderr, "keeps to its branch")
}

const stacked = `goal: Greet people
validate: test ! -e b || test -e a
pull_request: {stack: true, branch: greet}
workers:
  - {id: a, run: echo a >a, allowed_artifacts: a}
  - {id: alone, run: echo alone >alone, allowed_artifacts: alone}
  - {id: b, run: echo b >b, allowed_artifacts: b}
`

func TestEachWorkerGetsAPullRequestThatPassesByItself(t *testing.T) {
	t.Parallel()
	repo := orchtest.NewRepo(t, orchtest.Files{"orch.yaml": "land: pr\n" + stacked})
	hub := githubtest.Start(t, repo)
	origin := hub.AddRemote(repo, "origin", "acme/shop")
	hub.InheritTemplate("Thank you!")
	hub.AddRemote(repo, "fork", "me/shop")
	repo.Git("config", "remote.pushDefault", "fork")
	repo.Write(orchtest.Files{"deep.yaml": "land: pr\n" + strings.Replace(stacked, "id: b,", "id: b, depends_on: a,", 1)})
	if said := repo.Orch(2, "phase", "run", "-f", "deep.yaml").Stderr; !strings.Contains(said, "branch of a fork") || strings.Contains(said, "started") {
		t.Errorf("a stack from a fork must be refused before any work: %s", said)
	}
	repo.Git("config", "--unset", "remote.pushDefault")
	orchtest.Says(t, repo.Orch(1, "phase", "run").Stdout, "b cannot have a pull request of its own", "depends_on")
	if pushed := origin.Git("branch", "--list", "greet*"); pushed != "" {
		t.Fatalf("pushed %s", pushed)
	}

	repo.Write(orchtest.Files{"orch.yaml": "land: pr\n" + strings.Replace(stacked, "id: b,", "id: b, depends_on: a,", 1)})
	stack := func() (lines string) {
		for _, pr := range hub.Pulls() {
			if pr.State == "OPEN" {
				lines += pr.Head + " on " + pr.Base + ": " + origin.Git("diff", "--name-only", pr.Base+"..."+pr.Head) + "\n"
			}
		}
		return lines
	}
	var refuse sync.Once
	hub.Intercept(func(w http.ResponseWriter, request string, serve func()) {
		if strings.Contains(request, "query Templates") {
			refuse.Do(func() { serve = func() { w.WriteHeader(http.StatusForbidden) } })
		}
		serve()
	})
	orchtest.Says(t, repo.Orch(0, "phase", "run").Stdout, "its body is in no template", "403")
	if got := stack(); got != "greet-a on main: a\ngreet-alone on main: alone\ngreet-b on greet-a: b\n" {
		t.Fatalf("opened:\n%s", got)
	}
	pulls := hub.Pulls()
	orchtest.Says(t, pulls[2].Body, "Builds on "+pulls[0].URL, "Part of: Greet people", "Passed on this branch", "Thank you!")

	hub.Squash(1)
	repo.Orch(0, "land")
	if got := stack(); got != "greet-alone on main: alone\ngreet-b on main: b\n" {
		t.Fatalf("after the first was merged:\n%s", got)
	}
	hub.Squash(2)
	hub.Squash(3)
	repo.Git("fetch", "--quiet")
	if status, _ := statusOf(t, repo.Orch(0, "status", "--json")); status.Status != "landed" {
		t.Errorf("after all were merged, the run is %s", status.Status)
	}
}
