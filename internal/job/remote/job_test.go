package remote

import (
	"io"
	"strings"
	"testing"
	"time"

	"github.com/orch/orch/archetypes"
	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/test/orchtest"
	"github.com/orch/orch/merge"
)

func TestCoordinatorTakesNoWordForWhatCommitsShow(t *testing.T) {
	t.Parallel()
	r := orchtest.NewRepo(t, orchtest.Files{"other": "x\n"})
	start := r.Git("rev-parse", "HEAD")
	commit := func(parent string, files orchtest.Files) string {
		r.Git("switch", "--quiet", "--detach", parent)
		return r.Commit("Work", files)
	}
	good, stray := commit(start, orchtest.Files{"src/a": "a\n"}), commit(start, orchtest.Files{"src/a": "a\n", "other": "y\n"})
	stacked := commit(stray, orchtest.Files{"other": "x\n"})
	r.Git("branch", "named", good)
	passing := func(commit string) job.Result {
		tree := r.Git("rev-parse", commit+"^{tree}")
		return job.Result{Outcome: job.Passed, Base: start, Commit: commit, Tree: tree, Checks: []job.CheckResult{{Command: "make", Tree: tree}}}
	}
	amend := func(result job.Result, change func(*job.Result)) job.Result {
		change(&result)
		return result
	}

	repo, err := git.Open(t.Context(), r.Dir)
	if err != nil {
		t.Fatal(err)
	}
	merger, err := merge.Open(t.Context(), r.Dir)
	if err != nil {
		t.Fatal(err)
	}
	defer merger.Close()
	e := Open(repo, merger, Options{Remote: plan.Remote{Git: "."}})
	defer e.Close()
	s := session{Run: "run", Name: "session", Key: random(32)}

	for name, c := range map[string]struct {
		claimed job.Result
		want    string
	}{
		"honest": {passing(good), "passed src/a"},
		"wrong-files": {amend(passing(good), func(r *job.Result) {
			r.Base, r.Tree, r.Files = stray, start, []job.FileChange{{Path: "nothing"}}
		}), "passed src/a"},
		"hidden-violation": {passing(stray), "failed other src/a"},
		"hidden-commit":    {amend(passing(stacked), func(r *job.Result) { r.Base = stray }), "is not the only parent"},
		"nothing-done":     {passing(start), "failed"},
		"no-commit":        {job.Result{Outcome: job.Passed}, "passed without a commit"},
		"name-for-commit":  {passing("named"), "not a commit id"},
		"no-checks":        {amend(passing(good), func(r *job.Result) { r.Checks = nil }), "without each of its checks"},
		"other-tree":       {amend(passing(good), func(r *job.Result) { r.Checks = passing(stray).Checks }), "without each of its checks"},
		"red-check":        {amend(passing(good), func(r *job.Result) { r.Checks[0].ExitCode = 1 }), "without each of its checks"},
		"no-outcome":       {job.Result{}, "is not an outcome"},
	} {
		t.Run(name, func(t *testing.T) {
			j := job.Job{ID: job.ID(name), Kind: job.Work, Run: s.Run, Start: start, Worker: plan.Worker{
				ID: name, Archetype: archetypes.Builder, AllowedArtifacts: []string{"src/"}, Verification: []string{"make"},
			}}
			ticket := s.ticket(j.ID)
			id, err := writeMessage(t.Context(), repo, ticket, receipt{Result: &c.claimed, Final: true}, c.claimed.Commit)
			if err != nil {
				t.Fatal(err)
			}
			r.Git("update-ref", remoteRefs(ticket.Name())+receiptRef+"1", id)

			away := &remoteJob{Executor: e, job: j, out: job.Output{Log: io.Discard}, ticket: ticket, localRefs: s.localRefs() + name + "/", receipts: map[string]receipt{}}
			result, err := away.conclude(t.Context(), Event{Progress: Progress{Receipt: id}})
			if err != nil {
				if !strings.Contains(err.Error(), c.want) || result.Outcome != "" {
					t.Fatalf("got %v and %q, want %q", err, result.Outcome, c.want)
				}
				return
			}
			words := []string{string(result.Outcome)}
			for _, file := range result.Files {
				words = append(words, file.Path)
			}
			got := strings.Join(words, " ")
			if want := passing(c.claimed.Commit); got != c.want || result.Base != start || result.Tree != want.Tree {
				t.Errorf("got %q on %s with tree %s, want %q on %s with tree %s", got, result.Base, result.Tree, c.want, start, want.Tree)
			}
		})
	}
}

func TestCredentialsStayOutOfTickets(t *testing.T) {
	t.Parallel()
	for given, want := range map[string]string{
		"origin":                              "origin",
		"git@example.com:shop.git":            "git@example.com:shop.git",
		"https://token@example.com/shop.git":  "https://example.com/shop.git",
		"https://me:word@example.com/shop":    "https://example.com/shop",
		"ssh://git:word@example.com/shop.git": "ssh://git@example.com/shop.git",
	} {
		if got := (session{Git: given}).ticket("job").Git; got != want {
			t.Errorf("%s became %s, want %s", given, got, want)
		}
	}
}

func TestLogBufferKeepsTheEndOfAFlood(t *testing.T) {
	t.Parallel()
	var b logBuffer
	_, _ = b.Write(make([]byte, 3*maxLogPart))
	_, _ = b.Write([]byte("end"))
	part := string(b.take())
	if len(part) > maxLogPart || !strings.Contains(part[:40], "left out]") || !strings.HasSuffix(part, "end") || !b.empty() {
		t.Errorf("kept %d bytes, from %q to %q", len(part), part[:40], part[len(part)-3:])
	}
}

func TestALongJobPushesItsLogSeldom(t *testing.T) {
	t.Parallel()
	pushes := 0
	for age := logPause(0); age < 30*time.Minute; age += logPause(age) {
		pushes++
	}
	if pushes > 10 {
		t.Errorf("a job of half an hour pushes its log %d times", pushes)
	}
}
