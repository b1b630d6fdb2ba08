package schedule

import (
	"slices"

	"github.com/orch/orch/internal/job"
)

func stubsIn(report job.Report) []job.Finding {
	return where(report.Findings, func(f job.Finding) bool { return f.Severity == job.StubDetected })
}

// returnStubs gives each stub that t has found in the work of its dependencies
// to the last of them that wrote the file, and reports whether there was one.
// t's input is then stale, so it runs again after them.
func (p *pass) returnStubs(t *Task) bool {
	stubs := stubsIn(t.Result().Report)
	if len(stubs) == 0 || !t.Spec.Archetype.Writes() {
		return false
	}
	for _, owner := range slices.Backward(p.unmergedDependencies(t)) {
		owns := func(stub job.Finding) bool { return owner.wrote(stub.File) }
		issues := where(stubs, owns)
		stubs = slices.DeleteFunc(stubs, owns)
		if len(issues) > 0 {
			p.decide(p.refusal(owner, Refused{Reason: job.ReasonReview, Detail: describeFindings(t.ID+" found a stub", issues, ""), Issues: issues}))
		}
	}
	return p.decided()
}
