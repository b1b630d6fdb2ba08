package report

import (
	"github.com/orch/orch/internal/run/store"
	"github.com/orch/orch/internal/secret"
)

// PublicReport is the merge report for others to read. It leaves out what commands
// printed, what a person told a worker, and the run's notes.
func PublicReport(run *store.Run) (string, error) {
	report, err := mergeReport{run: run, public: true}.render()
	return secret.MaskURLs(report), err
}
