package agent

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/orch/orch/internal/job"
)

func TestSilenceIsToldFromALongToolCall(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		var told []string
		quiet := watchSilence(2*time.Minute, func(r job.Report) { told = append(told, r.Summary) })

		time.Sleep(time.Minute)
		quiet.reported(job.Report{Summary: "its own word"})
		time.Sleep(90 * time.Second)
		for range 6 { // the call, and its heartbeats
			quiet.active("Bash make test")
			time.Sleep(30 * time.Second)
		}
		quiet.active("")
		time.Sleep(5 * time.Minute)
		quiet.end()
		time.Sleep(time.Hour)

		want := []string{
			"its own word", "has waited 2m00s for its tool call: Bash make test", "active again after 3m00s",
			"silent for 2m00s: no output, and no tool call that orch knows of", "silent for 4m00s: no output, and no tool call that orch knows of",
		}
		if !slices.Equal(told, want) {
			t.Errorf("got %q", told)
		}
	})
}
