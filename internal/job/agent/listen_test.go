package agent

import (
	"os"
	"strings"
	"testing"

	"github.com/orch/orch/archetypes"
	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/secret"
)

// hear returns the last word of a worker with that report file and final message.
func hear(t *testing.T, w plan.Worker, file, message string) string {
	t.Helper()
	inv := &invocation{scratch: t.TempDir(), masker: secret.NewMasker(nil)}
	inv.Job, inv.Report = job.Job{Kind: job.Work, Worker: w}, func(job.Report) {}
	if err := os.WriteFile(inv.path(reportFile), []byte(file), 0o600); err != nil {
		t.Fatal(err)
	}
	heard := inv.listen("", inv.Report)
	heard.finish()
	last, understood := heard.lastWord(message)
	if !understood {
		return "unclear"
	}
	return strings.TrimSpace(string(last.Type) + " " + last.Summary)
}

func TestOnlyAnObjectOnItsOwnLinesIsAReport(t *testing.T) {
	const ready, cited = `{"type":"ready"}` + "\n", `The API returns {"status": "failed"} on errors.` + "\n"
	for _, c := range []struct{ file, message, want string }{
		{"", ready + cited, "ready"},
		{ready, cited, "ready"},
		{"", cited + "TASK_COMPLETE", "ready"},
		{"", ready + `It logs {"type": "failed"} then.`, "ready"},
		{"", `{"type":"failed"}` + "\nI cannot say " + ready, "failed"},
		{"", `It should return {"status": "success"} but does not.`, "unclear"},
		{"", "Done. " + ready, "ready"},
		{"", "+Done. " + ready, "unclear"},
		{"", "```json\n" + `{"type":"failed"}` + "\n```", "unclear"},
		{"", ready + "```json\n" + `{"type":"failed"}` + "\n```", "ready"},
		{"", "```\nTASK_COMPLETE\n```", ""},
		{"", `**Report** {"status": "ready"}`, "ready"},
		{"", `Report: {"status": "failed"} (3 of 10 fail)` + "\nTASK_COMPLETE", "failed"},
		{"", `{"status": "blocked"} — please advise` + "\nTASK_COMPLETE", "blocked"},
		{"", `My report is {"type":"ready"}, thanks.`, "unclear"},
	} {
		if got := hear(t, plan.Worker{Archetype: archetypes.Builder}, c.file, c.message); got != c.want {
			t.Errorf("%q, %q: got %q, want %q", c.file, c.message, got, c.want)
		}
	}
}

func TestAValidatorsNoIsAFailedReport(t *testing.T) {
	const ready = `{"type":"ready"}` + "\n"
	const no = `{"type":"ready","pass":false,"summary":"Tried it.","findings":[{"severity":"critical","summary":"It crashes."}]}` + "\n"
	for _, c := range []struct{ file, message, want string }{
		{"", no, "failed Tried it.\nIt crashes."},
		{no, "TASK_COMPLETE", "failed Tried it.\nIt crashes."},
		{"", "It crashes.\nVerdict: BLOCK\nTASK_COMPLETE", "failed It crashes.\nVerdict: BLOCK"},
		{ready, `{"pass": false, "summary": "It crashes."}`, "failed It crashes."},
		{"", `{"status": "rejected", "reason": "It crashes."}` + "\nTASK_COMPLETE", "failed It crashes."},
		{"", `I cannot say {"type":"ready"} yet.`, "unclear"},
		{"", "Verdict: BLOCK\nTASK_BLOCKED: which port?", "blocked"},
		{"", "Verdict: PASS\nTASK_COMPLETE", "ready"},
		{"", `Verdict: {"pass": false, "summary": "It crashes."} TASK_COMPLETE` + "\nTASK_COMPLETE", "failed It crashes."},
		{"", `Report: {"type":"ready"}` + "\nTASK_COMPLETE", "ready"},
		{"", `{"pass": true}`, "ready"},
		{"", `{"type":"ready","findings":[{"severity":"major","summary":"It crashes."}]}`, "failed It crashes."},
		{`{"type":"failed","summary":"It crashes."}` + "\n" + ready, ready, "failed It crashes."},
		{"", "It is broken, and prints:\n" + ready, "unclear"},
		{"", "TASK_COMPLETE\nis what it prints, wrongly.", "unclear"},
		{"", "It is broken. " + ready, "unclear"},
		{ready, "Verdict: not yet", "unclear"},
		{strings.Repeat("x", maxLine+1) + "\n", ready, "unclear"},
		{"", "Without the fix:\n```\nFAIL\n```\n" + ready, "ready"},
		{"", "A wrong input gives `" + `{"pass": false}` + "` as it should.\n" + ready, "ready"},
		{"", "A wrong input gives:\n" + `{"status": "failed"}` + "\n" + ready, "ready"},
	} {
		if got := hear(t, plan.Worker{Archetype: archetypes.Validator}, c.file, c.message); got != c.want {
			t.Errorf("%q, %q: got %q, want %q", c.file, c.message, got, c.want)
		}
	}
}
