package forge

import (
	"cmp"
	"slices"
	"time"

	"github.com/orch/orch/internal/text"
)

// checkNode is a commit status, with the fields of the first line, or a check run.
type checkNode struct {
	Context, State, Description              string
	Name, Status, Conclusion, Title, Summary string
	CreatedAt, StartedAt                     time.Time
	DatabaseID                               int64
	CheckSuite                               struct {
		WorkflowRun struct {
			Event    string
			Workflow struct{ Name string }
		}
	}
}

// latestChecks keeps one run of each check, as `gh pr checks` does.
func latestChecks(nodes []checkNode) (checks []Check) {
	waits := func(n checkNode) bool { return n.Name != "" && n.StartedAt.IsZero() }
	started := func(n checkNode) time.Time { return cmp.Or(n.StartedAt, n.CreatedAt) }
	latest := map[[2]string]checkNode{}
	var order [][2]string
	for _, n := range nodes {
		key := [2]string{n.name(), n.CheckSuite.WorkflowRun.Event}
		before, seen := latest[key]
		if !seen {
			order = append(order, key)
		}
		if !seen || waits(n) || !waits(before) && !started(n).Before(started(before)) {
			latest[key] = n
		}
	}
	for _, key := range order {
		checks = append(checks, latest[key].check())
	}
	return checks
}

func (n checkNode) name() string {
	return text.Join(" / ", n.CheckSuite.WorkflowRun.Workflow.Name, n.Name, n.Context)
}

func (n checkNode) check() Check {
	c := Check{
		Name: n.name(), Summary: text.Join("\n", n.Description, n.Title, n.Summary),
		Failed:  slices.Contains([]string{"FAILURE", "ERROR", "TIMED_OUT", "STARTUP_FAILURE"}, cmp.Or(n.Conclusion, n.State)),
		Pending: n.State == "PENDING" || n.State == "EXPECTED" || n.Status != "" && n.Status != "COMPLETED",
	}
	if n.CheckSuite.WorkflowRun.Event != "" { // a job of GitHub Actions has its check run's id
		c.Job = n.DatabaseID
	}
	return c
}
