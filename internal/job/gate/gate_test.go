package gate_test

import (
	"context"
	"io"
	"strings"
	"testing"

	"github.com/orch/orch/archetypes"
	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/guard"
	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/job/gate"
	"github.com/orch/orch/internal/job/local"
	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/test/orchtest"
	"github.com/orch/orch/merge"
)

func TestMain(m *testing.M) { orchtest.Main(m) }

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

var worker = plan.Worker{ID: "w", Archetype: archetypes.Builder, AllowedArtifacts: []string{"**"}}

func auditorOf(t *testing.T, r *orchtest.Repo) gate.Auditor {
	t.Helper()
	au := gate.Auditor{Repo: must(git.Open(t.Context(), r.Dir)), Merger: must(merge.Open(t.Context(), r.Dir))}
	t.Cleanup(func() { _ = au.Merger.Close() })
	return au
}

func TestEveryJudgeRunsEveryGate(t *testing.T) {
	t.Setenv("DEPLOY_TOKEN", "k8Jd03hfQ7x1Zp44")
	gate.Add(t, "new", func(_ context.Context, s gate.Subject) (string, error) {
		if s.Result.Files[0].Path == "new" {
			return "a new gate refuses", nil
		}
		return "", nil
	})
	r := orchtest.NewRepo(t, orchtest.Files{"old": "old\n"})
	ctx, au, base := t.Context(), auditorOf(t, r), r.Git("rev-parse", "HEAD")
	here := must(local.Open(ctx, au.Repo, au.Merger, &plan.Plan{}))
	defer here.Close()

	for _, c := range []struct{ file, content, want string }{
		{"fine", "fine\n", ""},
		{"new", "new\n", "a new gate refuses"},
		{"secret", "k8Jd03hfQ7x1Zp44\n", "secret holds DEPLOY_TOKEN"},
		{"k8Jd03hfQ7x1Zp44", "old\n", "a file's name holds DEPLOY_TOKEN"},
		{"marked", "<<<<<<< " + base + "\n", "left conflict markers in marked"},
	} {
		r.Git("checkout", "-q", "-b", c.file, base)
		j := job.Job{ID: job.ID(c.file), Run: "run", Kind: job.Check, Worker: worker, Start: base}
		j.Subject = job.Change{Base: base, Commit: r.Commit("Work", orchtest.Files{c.file: c.content})}

		details := map[string]string{
			"a local job": must(here.Execute(ctx, j, job.Output{Log: io.Discard})).Detail,
			"the audit":   must(au.Result(ctx, j, job.Result{Outcome: job.Passed})).Detail,
		}
		checked := must(guard.Check(ctx, au.Repo, guard.Request{Branch: c.file, Allow: []string{"**"}}, guard.Committed))
		var shown strings.Builder
		if !checked.OK(false) {
			must(0, checked.WriteText(&shown))
		}
		details["orch check"] = shown.String()
		for judge, detail := range details {
			if !strings.Contains(detail, c.want) || c.want == "" && detail != "" {
				t.Errorf("of %s, %s says %q, want %q", c.file, judge, detail, c.want)
			}
		}
	}
}

func TestAuditFindsALeftDivider(t *testing.T) {
	r := orchtest.NewRepo(t, orchtest.Files{"file": "old\n"})
	id := r.Git("rev-parse", "HEAD")
	start := r.Commit("Conflict", orchtest.Files{"file": "<<<<<<< " + id + "\na\n=======\nb\n>>>>>>> " + id + "\n"})
	commit := r.Commit("Resolve", orchtest.Files{"file": "a\n=======\nb\n"})
	r.Git("reset", "-q", "--hard", id)

	j := job.Job{Kind: job.Resolve, Worker: worker, Start: start, Conflicted: []string{"file"}}
	got := must(auditorOf(t, r).Result(t.Context(), j, job.Result{Outcome: job.Passed, Commit: commit}))
	if got.Reason != job.ReasonConflict {
		t.Errorf("the audit gave %s (%s), want a conflict", got.Outcome, got.Detail)
	}
}
