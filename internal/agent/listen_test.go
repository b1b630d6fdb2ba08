package agent

import (
	"os"
	"strings"
	"testing"

	"github.com/orch/orch/archetypes"
	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/plan"
)

// hear returns the last word of a worker with that report file and final message.
func hear(t *testing.T, w plan.Worker, file, message string) string {
	t.Helper()
	a := &attempt{scratch: t.TempDir(), masker: NewMasker(nil)}
	a.Job, a.Report = job.Job{Kind: job.Work, Worker: w}, func(job.Report) {}
	if err := os.WriteFile(a.path(reportFile), []byte(file), 0o600); err != nil {
		t.Fatal(err)
	}
	heard := a.listen("")
	heard.finish()
	last := heard.lastWord(message)
	return strings.TrimSpace(string(last.Type) + " " + last.Summary)
}

func TestAnObjectInMidSentenceOverrulesNothing(t *testing.T) {
	const ready, cited = `{"type":"ready"}` + "\n", `The API returns {"status": "failed"} on errors.` + "\n"
	for _, c := range []struct{ file, message, want string }{
		{"", ready + cited, "ready"},
		{ready, cited, "ready"},
		{"", cited + "TASK_COMPLETE", "ready"},
		{"", ready + `It logs {"type": "failed"} then.`, "ready"},
		{"", `{"type":"failed"}` + "\nI cannot say " + ready, "failed"},
		{"", `It should return {"status": "success"} but does not.`, ""},
		{"", "Done. " + ready, "ready"},
		{"", `My report is {"type":"ready"}, thanks.`, "ready"},
	} {
		if got := hear(t, plan.Worker{Archetype: archetypes.Builder}, c.file, c.message); got != c.want {
			t.Errorf("%q, %q: got %q, want %q", c.file, c.message, got, c.want)
		}
	}
}
