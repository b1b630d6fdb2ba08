package e2e_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/orch/orch/internal/test/orchtest"
)

// finder is an editable install by import hook, as setuptools makes for a flat layout.
const finder = `import importlib.util, sys
class Finder:
    def find_spec(name, path=None, target=None):
        file = {'app': '%[1]s/src/app/__init__.py', 'single': '%[1]s/src/single.py'}.get(name)
        return file and importlib.util.spec_from_file_location(name, file)
sys.meta_path.append(Finder)
`

func TestAnEditableInstallSeesTheWorktreesCode(t *testing.T) {
	t.Parallel()
	const (
		pth   = `echo "$PWD/src" >$site/app.pth`
		hook  = `mv ~/finder.py $site/__editable___app.py; echo 'import __editable___app' >$site/app.pth`
		links = `ln -s "$PWD/src/app" "$PWD/src/single.py" $site`
	)
	for _, c := range []struct {
		name, install, worktrees, python string
		active                           bool
		stops                            string
	}{
		{name: "path file", install: pth, python: "python", active: true},
		{name: "import hook", install: hook, python: "python", active: true},
		{name: "links", install: links, python: "python", active: true},
		{name: "by its full path", install: pth, python: "$HOME/../repo/.venv/bin/python"},
		{name: "copied", install: hook, worktrees: "copy: .venv/", python: ".venv/bin/python"},
		{name: "linked", install: pth, worktrees: "setup: ln -s ~/../repo/.venv .venv", python: ".venv/bin/python"},
		{name: "PYTHONPATH replaced", install: pth, python: "PYTHONPATH=tests python", active: true},
		{name: "isolated", install: pth, python: "python -I", active: true, stops: "would test your checkout"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			r := orchtest.NewRepo(t, orchtest.Files{
				".gitignore": ".venv\n__pycache__/\n", "src/app/__init__.py": "X = 1\n", "src/single.py": "",
				"check.py": "import library, app, single\nassert app.X == 2, app.__file__\n",
			})
			r.In(r.Home).Write(orchtest.Files{"finder.py": fmt.Sprintf(finder, r.Dir)})
			script := orchtest.Need(t, "python3") + " -m venv --without-pip .venv; site=$(echo .venv/lib/*/site-packages); touch $site/library.py; " + c.install
			if exit := r.Run("sh", "-ec", script); exit.Code != 0 {
				t.Fatal(exit.Stderr)
			}
			if c.active {
				r.Env = append(r.Env, "PATH="+r.Dir+"/.venv/bin:"+strings.TrimPrefix(r.Env[1], "PATH="))
			}
			plan := fmt.Sprintf(`barrier_rules: {min_success_ratio: 0}
worktrees: {%s}
workers:
  - {id: deletes, run: echo X = 2 >src/app/__init__.py; rm src/single.py, verification: %[2]s check.py, allowed_artifacts: src/}
  - {id: good, run: echo X = 2 >src/app/__init__.py, verification: %[2]s check.py, allowed_artifacts: src/}
`, c.worktrees, c.python)
			r.In(r.Home).Write(orchtest.Files{"plan.yaml": plan})
			exit := r.Run(orchtest.Binary(t, "orch"), "phase", "run", "-f", r.Home+"/plan.yaml")
			want := "M\tsrc/app/__init__.py"
			if c.stops != "" {
				want = ""
			}
			landed := r.Git("diff", "--name-status", r.Git("rev-list", "--max-parents=0", "HEAD"), "HEAD")
			if landed != want || !strings.Contains(exit.Stdout, c.stops) {
				t.Errorf("landed %q, want %q\n%s%s", landed, want, exit.Stdout, exit.Stderr)
			}
		})
	}
}
