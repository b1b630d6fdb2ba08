package e2e_test

import (
	"syscall"
	"testing"

	"github.com/orch/orch/internal/test/orchtest"
)

const busyPlan = `
validate: test ! -e ~/red
barrier_rules: {min_success_ratio: 0.5}
workers:
  - id: edit
    run: ` + hold + `; echo edit >>app; echo new >new; rm old
    allowed_artifacts: [app, new, old]
  - id: other
    run: test ! -e ~/fail && echo other >other && if test -e ~/stray; then echo stray | tee mine/edited mine/un\ tracked; fi
    allowed_artifacts: other
`

// interrupted starts the run, waits for its first worker, and stops it.
func interrupted(stop func(*project, *background), exit int) func(*project) {
	return func(p *project) {
		p.sh("rm ~/go-on")
		orch := p.start(nil, "phase", "run")
		p.awaitSign("started")
		stop(p, orch)
		orch.exits(exit)
		p.letGo()
	}
}

func TestTheUsersFilesSurviveEveryPath(t *testing.T) {
	t.Parallel()
	type step struct {
		script string
		exit   int
	}
	const run, commit = "orch phase run", "echo later >later; git add later; git commit -qm Later later"
	kill := interrupted(func(_ *project, orch *background) { orch.signal(syscall.SIGKILL) }, -1)
	for _, c := range []struct {
		name  string
		first func(*project)
		steps []step
		files string // at the top of the checkout, in the end
	}{
		{"landed, cleaned and undone", nil, []step{{run, 0}, {run, 0}, {"orch clean", 0}, {"orch undo", 0}, {"orch clean --force", 0}}, "app old"},
		{"degraded, then completed", nil, []step{{"touch ~/stray; " + run, 3}, {"orch open other", 0}, {"rm ~/stray; " + run, 0}, {"orch clean", 0}}, "app new other"},
		{"two landings undone", nil, []step{{"touch ~/fail; " + run, 3}, {"rm ~/fail; " + run, 0}, {"orch undo", 0}}, "app old"},
		{"blocked", nil, []step{{"touch ~/red; " + run, 1}, {"orch clean", 0}, {"orch clean --force", 0}}, "app old"},
		{"paused, then landed", nil, []step{{run + " build", 0}, {run + " --no-land", 0}, {"orch clean", 0}, {"orch land", 0}}, "app new other"},
		{"paused, then aborted", nil, []step{{run + " --no-land", 0}, {"orch abort", 0}, {"orch land", 1}, {"orch clean --force", 0}}, "app old"},
		{"target moved", nil, []step{{run + " --no-land", 0}, {commit, 0}, {"orch land", 0}}, "app later new other"},
		{"reverted", nil, []step{{run, 0}, {commit, 0}, {"orch undo", 0}}, "app later old"},
		{"undone, then again", nil, []step{{run, 0}, {"orch undo", 0}, {run, 0}}, "app new other"},
		{"in the way", nil, []step{{"echo mine >new; " + run + " || { test $? = 4 && grep -x mine new && rm new; }", 0}, {"orch land", 0}}, "app new other"},
		{"in the way of undo", nil, []step{{run, 0}, {"echo mine >>new; orch undo || { test $? = 4 && grep -x mine new && git checkout -q new; }", 0}}, "app new other"},
		{
			"Ctrl-C", interrupted(func(_ *project, orch *background) { orch.signalGroup(syscall.SIGINT) }, 130),
			[]step{{"true", 0}, {run, 0}}, "app new other",
		},
		{"aborted while live", interrupted(func(p *project, _ *background) { p.Orch(0, "abort") }, 1), []step{{"orch clean --force", 0}}, "app old"},
		{"killed, then aborted", kill, []step{{"orch abort", 0}, {"orch clean --force", 0}}, "app old"},
		{"killed, then started over", kill, []step{{run + " --fresh", 0}, {"orch clean", 0}}, "app new other"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, busyFiles(orchtest.Files{"orch.yaml": busyPlan, "app": "app\n", "old": "old\n"}))
			p.makeBusy()
			p.letGo()
			before := p.belongings()
			if c.first != nil {
				c.first(p)
			}
			for _, step := range c.steps {
				p.shExits(step.exit, step.script)
				wantEqual(t, "after "+step.script, p.belongings(), before)
			}
			wantEqual(t, "files", p.sh("echo $(ls | grep -v -e mine -e orch.yaml)"), c.files)
		})
	}
}
