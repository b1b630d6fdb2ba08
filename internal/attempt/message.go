package attempt

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/text"
)

func commitMessage(j job.Job, report job.Report) string {
	w := j.Worker
	subject := text.Clip(strings.TrimSuffix(cmp.Or(text.FirstLine(w.Goal), w.ID), "."), 72)
	if prefix := strings.TrimSpace(w.CommitPrefix); prefix != "" {
		if !strings.HasSuffix(prefix, ":") && !strings.HasSuffix(prefix, "]") {
			prefix += ":"
		}
		subject = prefix + " " + subject
	}
	var message strings.Builder
	fmt.Fprintf(&message, "%s\n\n", subject)
	if report.Summary != "" {
		fmt.Fprintf(&message, "%s\n\n", text.Clip(text.Line(report.Summary), 2000))
	}
	for _, limitation := range report.Limitations {
		fmt.Fprintf(&message, "Verification-Limitation: %s\nVerification-Affected: %s\n",
			text.Line(limitation.Reason), cmp.Or(text.Line(limitation.Affected), "not stated"))
	}
	fmt.Fprintf(&message, "Orch-Run: %s\nOrch-Worker: %s\n", j.Run, w.ID)
	return message.String()
}
