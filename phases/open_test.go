package phases_test

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/orch/orch/internal/test/orchtest"
	"github.com/orch/orch/phases"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// waiting returns a run of orch.yaml whose one worker waits for approval.
func waiting(t *testing.T) (*orchtest.Repo, *phases.Handle) {
	t.Helper()
	t.Parallel()
	repo := orchtest.NewRepo(t, orchtest.Files{"orch.yaml": "workers: [{id: a, run: touch a, allowed_artifacts: a, approval: true}]\n"})
	result := must(phases.Run(t.Context(), phases.Options{Dir: repo.Dir}))
	return repo, must(phases.Open(t.Context(), repo.Dir, result.RunID))
}

func add(id, command, allowed string) phases.AddTasks {
	return phases.AddTasks{Workers: []phases.Worker{{ID: id, Run: command, AllowedArtifacts: []string{allowed}}}}
}

func TestALiveRunTakesRequestsAndTellsItsEvents(t *testing.T) {
	t.Parallel()
	repo, release := orchtest.NewRepo(t, orchtest.Files{"README": ""}), filepath.Join(t.TempDir(), "release")
	source := fmt.Appendf(nil, "workers: [{id: a, run: 'until [ -e %s ]; do sleep 0.02; done; touch a', allowed_artifacts: a}]", release)
	started, done := make(chan string, 1), make(chan error, 1)
	go func() {
		_, err := phases.Run(t.Context(), phases.Options{Dir: repo.Dir, Source: source, OnEvent: func(e phases.Event) {
			if e.Type == "started" {
				started <- e.RunID
			}
		}})
		close(started)
		done <- err
	}()
	run := must(phases.Open(t.Context(), repo.Dir, <-started))
	for range run.Events(t.Context()) {
		break // and not wait for the run
	}
	if err := run.Send(t.Context(), add("b", "touch b "+release, "b")); err != nil {
		t.Fatal(err)
	}
	var landed []string
	for event, err := range run.Events(t.Context()) {
		if fact, ok := must(event, err).Fact.(phases.Landed); ok {
			landed = fact.Workers
		}
	}
	if err := <-done; err != nil || fmt.Sprint(landed) != "[a b]" {
		t.Errorf("landed %v, with the error %v", landed, err)
	}
}

func TestAnAddedTaskIsHeldToThePlansRules(t *testing.T) {
	repo, run := waiting(t)
	for want, request := range map[string]phases.Request{
		`has ".."`:      add("b", "true", "../b"),
		"is taken":      add("a", "true", "b"),
		"as a value":    new(add("b", "true", "../b")),
		"asked nothing": phases.Answer{Worker: "a", Text: "yes"},
	} {
		if err := run.Send(t.Context(), request); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if err := run.Send(t.Context(), add("b", "echo >>orch.yaml", "**")); err != nil {
		t.Fatal(err)
	}
	must(phases.Run(t.Context(), phases.Options{Dir: repo.Dir}))
	if b := must(run.Status(t.Context())).Workers[1]; b.Status != "failed" || b.Reason != "scope" {
		t.Errorf("a task that changes the plan's file is %s (%s)", b.Status, b.Reason)
	}
	must(phases.Run(t.Context(), phases.Options{Dir: repo.Dir, DropAdded: true}))
	if workers := must(run.Status(t.Context())).Workers; len(workers) != 1 {
		t.Errorf("after DropAdded the run has %+v", workers)
	}
}

func TestTheSecretOfAnAddedTaskReachesOnlyItsJob(t *testing.T) {
	const secret = "s3cr3t-Value-9981"
	repo, run := waiting(t)
	for _, request := range []phases.Request{add("b", "API_TOKEN="+secret+" printenv API_TOKEN | tee /dev/stderr | wc -c >b", "b"), phases.Approve{Worker: "a"}} {
		if err := run.Send(t.Context(), request); err != nil {
			t.Fatal(err)
		}
	}
	must(phases.Run(t.Context(), phases.Options{Dir: repo.Dir}))
	if got, want := strings.TrimSpace(repo.Read("b")), fmt.Sprint(len(secret)+1); got != want {
		t.Errorf("the job got %s bytes, want %s", got, want)
	}
	err := filepath.WalkDir(repo.Dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && strings.Contains(string(must(os.ReadFile(path))), secret) {
			t.Errorf("%s holds the secret", path)
		}
		return err
	})
	if err != nil || strings.Contains(repo.Git("log", "--all"), secret) {
		t.Errorf("a commit holds the secret, or: %v", err)
	}
}
