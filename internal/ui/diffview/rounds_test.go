package diffview_test

import (
	"runtime"
	"testing"

	"github.com/orch/orch/internal/test/orchtest"
	"github.com/orch/orch/internal/ui/diffview"
)

func TestACommentFindsAFileWhoseNameIsNotUTF8(t *testing.T) {
	t.Parallel()
	if runtime.GOOS == "darwin" {
		orchtest.LeaveOut(t, "macOS takes no such name")
	}
	r := orchtest.NewRepo(t, orchtest.Files{
		"agent.sh":  `echo more >>"$(printf 'caf\351')"; echo TASK_COMPLETE`,
		"orch.yaml": "agents: {mine: {command: sh agent.sh}}\nworkers: [{id: menu, goal: Write it, agent: mine, allowed_artifacts: '**', review: []}]\n",
	})
	r.Orch(0, "phase", "run", "--no-land")
	r.Orch(0, "review", "menu", "--comment", "caf\xe9: Say more")
	if got := load(t, r, "menu").Changes[0].Rounds[0].Comments[0].Changed; got != diffview.InFile {
		t.Errorf("what has changed is %q, want the file", got)
	}
}
