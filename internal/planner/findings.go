package planner

import (
	"fmt"
	"io"

	"github.com/orch/orch/internal/run/schedule"
	"github.com/orch/orch/internal/run/store"
	"github.com/orch/orch/internal/text"
)

// ShowFindings prints the result of a preset's run, if that is a report and no file.
func ShowFindings(out io.Writer, run *store.Run) {
	w := run.Task(synthesizerID)
	if w == nil || w.Status != schedule.TaskPassed || w.Spec.Archetype.Writes() {
		return
	}
	screen := text.ScreenOf(out)
	heading := text.Count(len(w.Report.Findings), "finding") + " on " + text.Line(run.Plan.Topic)
	fmt.Fprintf(out, "\n%s\n%s\n", screen.Paint(text.Bold, heading), screen.Hang("", text.Block(w.Report.Summary)))
	for _, finding := range w.Report.Findings {
		fmt.Fprintln(out, screen.Hang("  "+text.Pad(text.Line(finding.Severity), len("critical"))+"  ", text.Block(finding.String())))
	}
}
