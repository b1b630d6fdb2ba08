package local

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/orch/orch/internal/forge"
	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/secret"
	"github.com/orch/orch/internal/text"
)

// commitMessage words a task commit. The subject is the plan's, and may close an
// issue when the work lands. The rest is the worker's, and is only text.
func commitMessage(j job.Job, report job.Report) string {
	w, masker := j.Worker, secret.NewMasker(j.Secrets)
	subject := forge.KeepCI(forge.Clip(strings.TrimSuffix(cmp.Or(text.FirstLine(masker.String(w.Goal)), w.ID), "."), 72))
	if prefix := strings.TrimSpace(w.CommitPrefix); prefix != "" {
		if !strings.HasSuffix(prefix, ":") && !strings.HasSuffix(prefix, "]") {
			prefix += ":"
		}
		subject = prefix + " " + subject
	}
	var said strings.Builder
	if report.Summary != "" {
		fmt.Fprintf(&said, "%s\n\n", text.Clip(masker.String(text.Line(report.Summary)), 2000))
	}
	for _, limitation := range report.Limitations {
		fmt.Fprintf(&said, "Verification-Limitation: %s\nVerification-Affected: %s\n",
			text.Line(limitation.Reason), cmp.Or(text.Line(limitation.Affected), "not stated"))
	}
	// The subject may end in a closing word, which the worker could complete.
	const worstSubject = "Fix\n\n"
	body := strings.TrimPrefix(forge.Inert(worstSubject+masker.String(said.String())), worstSubject)
	return fmt.Sprintf("%s\n\n%sOrch-Run: %s\nOrch-Worker: %s\n", subject, body, j.Run, w.ID)
}
