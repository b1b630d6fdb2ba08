package forge_test

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/orch/orch/internal/forge"
	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/test/githubtest"
	"github.com/orch/orch/internal/test/orchtest"
)

// connect returns the host of a repository that has the branch "work", for this process.
func connect(t *testing.T) (_ forge.Host, _ *githubtest.Server, head string) {
	t.Helper()
	repo := orchtest.NewRepo(t, nil)
	hub := githubtest.Start(t, repo)
	hub.AddRemote(repo, "origin", "acme/shop").Git("branch", "work")
	for _, pair := range repo.Env {
		name, value, _ := strings.Cut(pair, "=")
		t.Setenv(name, value)
	}
	remote, err := forge.Find(git.At(repo.Dir), git.Config{"remote.origin.url": githubtest.URL("acme/shop")}, "main")
	orchtest.Must(t, err)
	host, err := remote.Connect(t.Context())
	orchtest.Must(t, err)
	return host, hub, repo.Git("rev-parse", "main")
}

func TestPullRequestsAndIssues(t *testing.T) {
	host, hub, _ := connect(t)
	ctx := t.Context()
	pull, err := host.Open(ctx, forge.PullRequest{Branch: "work", Title: "First", Body: strings.Repeat("long\n", 20_000), Draft: true})
	orchtest.Must(t, err)
	orchtest.Must(t, host.Edit(ctx, pull.Number, forge.Edit{Title: "Second"}))
	if pr := only(t, hub); pr.Title != "Second" || !pr.Draft || pr.Base != "main" || !strings.Contains(pr.Body, "left out") {
		t.Errorf("opened %q, draft: %v", pr.Title, pr.Draft)
	}
	_, err = host.Open(ctx, forge.PullRequest{Branch: "work", Title: "Again"})
	if !errors.Is(err, forge.ErrRefused) || !strings.Contains(err.Error(), "already exists") {
		t.Errorf("opening it again: %v", err)
	}

	issue, err := host.Issue(ctx, hub.Add(githubtest.Pull{Title: "Broken", Body: "It \x1b[31mfails"}))
	if err != nil || issue.Title != "Broken" || !strings.HasSuffix(issue.Body, "fails") || issue.Closed {
		t.Errorf("read %+v, %v", issue, err)
	}
	if _, err := host.Issue(ctx, pull.Number); err == nil {
		t.Error("a pull request was taken for an issue")
	}

	for _, primary := range []bool{true, false} {
		hub.Intercept(func(w http.ResponseWriter, _ string, _ func()) { githubtest.Limited(w, primary, 90) })
		_, err := host.Read(ctx, pull.Number)
		if limit, ok := errors.AsType[*forge.LimitError](err); !ok || limit.Wait != 90*time.Second {
			t.Errorf("at a rate limit (primary: %v): %v", primary, err)
		}
	}
}

func TestReadSaysWhichChecksFailAndWhoseWordsCount(t *testing.T) {
	host, hub, head := connect(t)
	number := hub.Add(githubtest.Pull{Base: "main", Head: "work"})
	for i := range 100 {
		hub.Check(githubtest.Check{Commit: head, Name: fmt.Sprint("green ", i), Conclusion: "SUCCESS"})
	}
	for _, c := range []githubtest.Check{
		{Name: "flaky", Conclusion: "FAILURE", Log: "x"}, {Name: "flaky", Conclusion: "SUCCESS", Log: "x"},
		{Name: "test", Conclusion: "FAILURE", Log: "want 2"}, {Name: "stopped", Conclusion: "CANCELLED", Log: "x"},
		{Name: "slow", Log: "x"}, {Name: "lint", Conclusion: "ERROR", Summary: "3 issues"},
	} {
		c.Commit = head
		hub.Check(c)
	}
	const teammate = githubtest.Teammate
	hub.Comment(number,
		githubtest.Comment{Author: teammate, Body: "counts", Path: "a", Line: 3, Outdated: true},
		githubtest.Comment{Author: githubtest.Me, Body: "unsent", Path: "a", State: "PENDING"},
		githubtest.Comment{Author: "maintainer", Body: "counts"},
		githubtest.Comment{Author: teammate, Body: "counts", State: "CHANGES_REQUESTED"},
		githubtest.Comment{Author: teammate, Body: "approves", State: "APPROVED"},
		githubtest.Comment{Author: teammate, Body: "dismissed", State: "DISMISSED"},
		githubtest.Comment{Author: teammate, Body: "hidden", Hidden: true},
		githubtest.Comment{Author: teammate, Body: "counts", Edited: time.Now()},
		githubtest.Comment{Author: teammate, Body: "edited by an app", Edited: time.Now(), EditedByApp: true},
		githubtest.Comment{Author: teammate, Body: "an app of the same name", Bot: true},
		githubtest.Comment{Author: githubtest.Outsider, Body: "a member who may only read"},
	)
	activity, err := host.Read(t.Context(), number)
	orchtest.Must(t, err)

	var got []string
	for _, check := range activity.Checks {
		if check.Failed {
			log, err := host.Log(t.Context(), check)
			orchtest.Must(t, err)
			got = append(got, check.Name+": "+log)
		} else if check.Pending {
			got = append(got, check.Name+" runs")
		}
	}
	for _, thread := range activity.Threads {
		for _, c := range thread.Comments {
			if c.Trusted && !c.Void {
				got = append(got, fmt.Sprint(thread.Path, ":", thread.Line, " ", c.Body))
			}
		}
	}
	want := []string{
		"CI / test: \x1b[36;1mmake test\x1b[0m\nwant 2\n##[error]Process completed with exit code 1.", "CI / slow runs", "lint: 3 issues",
		"a:3 counts", ":0 counts", ":0 counts", ":0 counts",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}

	// A reply stays out of the review that the person has not sent.
	orchtest.Must(t, host.Reply(t.Context(), number, activity.Threads[0].ID, "Done."))
	comments := only(t, hub).Comments
	if last := comments[len(comments)-1]; last.Thread != "" || !strings.HasSuffix(last.Body, "/acme/shop/pull/1#discussion_r1\n\nDone.") {
		t.Errorf("the reply is %+v", last)
	}
}

func TestAnOlderGhAndAScriptInItsPlace(t *testing.T) {
	bin := orchtest.NewRepo(t, nil)
	bin.WriteScript("gh", `case $* in
*--allow-escape-sequences*) echo 'unknown flag: --allow-escape-sequences' >&2; exit 1 ;;
*/logs) echo the log ;;
*repos/acme/shop) printf 'HTTP/2.0 200 OK\r\n\r\n{"full_name": "acme/shop"}' ;;
esac`)
	bin.Git("remote", "add", "origin", githubtest.URL("acme/shop"))
	t.Setenv("PATH", bin.Dir+":"+os.Getenv("PATH"))
	t.Setenv("GH_HOST", githubtest.Host)
	t.Setenv("GH_REPO", "")
	remote, err := forge.Find(git.At(bin.Dir), git.Config{"remote.origin.url": githubtest.URL("acme/shop")}, "main")
	orchtest.Must(t, err)
	host, err := remote.Connect(t.Context())
	orchtest.Must(t, err)

	log, err := host.Log(t.Context(), forge.Check{Job: 1})
	orchtest.Must(t, err)
	orchtest.Says(t, log, "the log")
	_, err = host.Find(t.Context(), "work")
	orchtest.Says(t, fmt.Sprint(err), bin.Dir+"/gh api` has brought no answer")
}
