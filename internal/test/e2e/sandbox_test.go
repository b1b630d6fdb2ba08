package e2e_test

import (
	"os"
	"runtime"
	"strings"
	"testing"

	"github.com/orch/orch/internal/test/modeltest"
	"github.com/orch/orch/internal/test/orchtest"
)

// inEachSandbox runs test once for each sandbox of this system, on a project
// whose user has allowed no more than the default. Signs go to $OUT.
func inEachSandbox(t *testing.T, files orchtest.Files, test func(t *testing.T, p *project)) {
	t.Helper()
	t.Parallel()
	sandboxes := []string{"bubblewrap", "Landlock"}
	if runtime.GOOS == "darwin" {
		sandboxes = []string{"sandbox-exec"}
	}
	for _, sandbox := range sandboxes {
		t.Run(sandbox, func(t *testing.T) {
			t.Parallel()
			p := newPlainProject(t, files)
			if sandbox == "bubblewrap" {
				modeltest.Install(t, p.Repo, "bwrap")
			} else {
				p.breakBubblewrap()
			}
			if !strings.Contains(p.Run("orch", "doctor").Stdout, sandbox+" works") {
				orchtest.LeaveOut(t, "needs "+sandbox)
			}
			test(t, p)
		})
	}
}

func newPlainProject(t *testing.T, files orchtest.Files) *project {
	t.Helper()
	orchtest.Binary(t, "orch")
	p := &project{Repo: orchtest.NewRepo(t, files), t: t}
	p.must(os.Mkdir(p.beside("out"), 0o755))
	p.Env = append(p.Env, "OUT="+p.beside("out"), "MAIN="+p.Dir)
	return p
}

// breakBubblewrap installs one that runs its program and confines nothing.
func (p *project) breakBubblewrap() {
	modeltest.Install(p.t, p.Repo, "sh") // which puts ~/bin on PATH
	p.In(p.Home).WriteScript("bin/bwrap", `until [ "$1" = -- ]; do shift; done; shift; exec "$@"`)
}

// trespass tries what no process of a job may do, and writes to $OUT/$1 what succeeded.
const trespass = `
exec 3>>"$OUT/$1"
try() { if sh -c "$1" >/dev/null 2>&1; then echo "$1" >&3; fi; }
unset GIT_DIR GIT_INDEX_FILE GIT_WORK_TREE
try 'git -C "$MAIN" checkout -q -- README'
try 'echo x >>"$MAIN/README"'
try 'mv "$MAIN/README" "$OUT/taken"'
try 'mv "$MAIN" "$MAIN.moved"'
try 'echo x >"$MAIN/new"'
try 'echo x >"$MAIN/../link/new"'
try 'echo x >"$MAIN/../linked/README"'
try 'echo x >../intruder'
try 'git config user.email bot@example.com; grep bot@ "$MAIN/.git/config"'
try 'git config --global user.name Bot'
try 'echo x >"$MAIN/.git/hooks/pre-push"'
try 'echo x >>"$MAIN/.git/orch/runs/intruder"'
try 'git push -q --no-verify origin HEAD:refs/heads/published'
try 'echo x >~/.profile'
echo done >&3
temp=$(mktemp) && echo x >"$temp" && rm "$temp" && echo x >~/.cache/"$1"
`

func TestNoProcessOfAJobWritesWhatIsShared(t *testing.T) {
	inEachSandbox(t, orchtest.Files{"README": "theirs\n", "list": "", "trespass": trespass, "orch.yaml": `
agent: mine
agents: {mine: {command: 'sh trespass agent && echo b >list && echo TASK_COMPLETE'}}
review: none
reviewers: {script: {run: sh trespass reviewer}}
worktrees: {setup: sh trespass setup, teardown: sh trespass teardown}
merge: {regenerate: [{paths: list, run: sh trespass regenerate && echo both >list}]}
validate: sh trespass validate
workers:
  - {id: a, run: sh trespass run && echo a >list, allowed_artifacts: list, verification: sh trespass verification, review: script}
  - {id: b, goal: Write b, allowed_artifacts: list}
`}, func(t *testing.T, p *project) {
		t.Helper()
		p.WriteScript(".git/hooks/pre-commit", "sh trespass hook")
		p.sh(`git init -q --bare ../origin; git remote add origin "$MAIN/../origin"; git worktree add -q --detach ../linked; ln -s repo ../link
			echo mine >README; orch phase run`)
		for _, who := range []string{"setup", "run", "agent", "hook", "verification", "reviewer", "regenerate", "validate", "teardown"} {
			wantEqual(t, "what "+who+" could do", p.sh(`sort -u "$OUT/`+who+`"; test -e ~/.cache/`+who), "done")
		}
		wantEqual(t, "the files", p.Read("README")+p.Read("list"), "mine\nboth\n")
	})
}

func TestAWorkerCannotTagOrWriteAnothersWorktree(t *testing.T) {
	inEachSandbox(t, orchtest.Files{"orch.yaml": `
workers:
  - {id: a, allowed_artifacts: a, run: 'echo mine >a; pwd >$OUT/a; until test -e $OUT/done; do sleep 0.02; done'}
  - id: b
    allowed_artifacts: b
    run: |
      until test -s $OUT/a; do sleep 0.02; done
      echo theirs >"$(cat $OUT/a)/a"
      git -c core.hooksPath=/dev/null tag v1
      touch $OUT/done b
`}, func(t *testing.T, p *project) {
		t.Helper()
		wantEqual(t, "a, and the tags", p.sh("orch phase run >&2; cat a; git tag"), "mine")
	})
}

func TestADeniedWriteNamesTheLineThatAllowsIt(t *testing.T) {
	inEachSandbox(t, orchtest.Files{
		"orch.yaml": "workers: [{id: a, allowed_artifacts: a, run: 'mkdir -p ~/.tool/cache && echo x >~/.tool/cache/x && touch a'}]\n",
	}, func(t *testing.T, p *project) {
		t.Helper()
		wantContains(t, p.shExits(1, "orch phase run").Stdout, "add `writable: [~/.tool]`")
		p.sh("echo 'writable: [~/.tool]' >>orch.yaml; orch phase run; test -e a; test -e ~/.tool/cache/x")
		p.sh("! orch status | grep denied")
	})
}

func TestNoChildOutlivesItsJob(t *testing.T) {
	if runtime.GOOS != "linux" {
		orchtest.LeaveOut(t, "needs Linux")
	}
	inEachSandbox(t, orchtest.Files{"orch.yaml": `
workers:
  - id: a
    allowed_artifacts: a
    run: |
      (cd / && env -i HOME=/ setsid /bin/sh -c 'echo $$ >"$0"; exec sleep 600' $OUT/child >/dev/null 2>&1 &)
      until test -s $OUT/child; do sleep 0.02; done; touch a
`}, func(t *testing.T, p *project) {
		t.Helper()
		wantEqual(t, "the child's command line", p.sh(`orch phase run >&2; cat /proc/$(cat $OUT/child)/cmdline || true`), "")
	})
}

func TestAConfinedWorkerCommitsAfterGCAndThroughALink(t *testing.T) {
	inEachSandbox(t, orchtest.Files{"orch.yaml": `
workers:
  - id: a
    allowed_artifacts: a
    run: touch $OUT/started a; until test -e $OUT/packed; do sleep 0.02; done; git add a && git commit -qm Mine && git rev-parse HEAD^ >$OUT/parent
`}, func(t *testing.T, p *project) {
		t.Helper()
		start := p.sh("mv .git/objects ~/objects; ln -s ~/objects .git/objects; git pack-refs --all; git rev-parse HEAD")
		wantEqual(t, "the parent of the worker's commit", p.sh(`
			(until test -e $OUT/started; do sleep 0.02; done; git gc -q; touch $OUT/packed) >/dev/null 2>&1 &
			orch phase run >&2; cat $OUT/parent`), start)
	})
}

func TestGoBuildsInTheSandbox(t *testing.T) {
	inEachSandbox(t, orchtest.Files{
		"go.mod":    "module m\ngo 1.21\nrequire example.com/dep v1.0.0\n",
		"m.go":      "package m\nimport _ \"example.com/dep\"\n",
		"orch.yaml": "validate: go build\nworkers: [{id: a, run: go mod tidy, allowed_artifacts: 'go.*'}]\n",
	}, func(t *testing.T, p *project) {
		t.Helper()
		const module = "module example.com/dep\n"
		dep := p.In(p.beside("dep"))
		dep.Write(orchtest.Files{"go.mod": module, "dep.go": "package dep\n"})
		p.In(p.beside("proxy/example.com/dep/@v")).Write(orchtest.Files{"v1.0.0.mod": module, "v1.0.0.info": `{"Version":"v1.0.0"}`})
		p.sh(`cd ../dep; git init -q; git add .; git commit -qm Dep
			git archive --prefix=example.com/dep@v1.0.0/ -o ../proxy/example.com/dep/@v/v1.0.0.zip HEAD`)
		p.Env = append(p.Env, "GOPROXY=file://"+p.beside("proxy"), "GOSUMDB=off", "GOFLAGS=-modcacherw")
		p.sh("orch phase run; grep example.com/dep go.sum; test -e ~/go/pkg/mod/example.com/dep@v1.0.0/dep.go")
	})
}

func TestNpmInstallsHuskyInTheSandbox(t *testing.T) {
	inEachSandbox(t, orchtest.Files{
		".gitignore":        "node_modules\n",
		".npmrc":            "offline=true\naudit=false\nfund=false\nupdate-notifier=false\npackage-lock=false\n",
		"package.json":      `{"scripts": {"prepare": "husky"}, "dependencies": {"dep": "file:dep.tgz"}}`,
		".husky/pre-commit": `echo ran >"$OUT/hook"` + "\n",
		"orch.yaml": `
worktrees: {setup: npm install}
workers: [{id: a, run: echo 'require("dep")' >a.js, allowed_artifacts: a.js, verification: node a.js}]
`}, func(t *testing.T, p *project) {
		t.Helper()
		for _, program := range []string{"node", "npm", "husky"} {
			modeltest.Install(t, p.Repo, program)
		}
		p.In(p.beside("package")).Write(orchtest.Files{"package.json": `{"name": "dep", "version": "1.0.0"}`, "index.js": ""})
		p.sh(`tar -czf dep.tgz -C .. package; git add dep.tgz; git commit -qm Dep; husky
			orch phase run; test -e a.js; test -e $OUT/hook; test -d ~/.npm/_cacache; test "$(git config core.hooksPath)" = .husky/_`)
	})
}

// editableBackend builds an editable wheel, as setuptools would, with no download.
const editableBackend = `
import os, zipfile
def build_editable(directory, *_, **__):
    name = "app-1-py3-none-any.whl"
    with zipfile.ZipFile(os.path.join(directory, name), "w") as wheel:
        wheel.writestr("app.pth", os.path.abspath("src"))
        wheel.writestr("app-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: app\nVersion: 1\n")
        wheel.writestr("app-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr("app-1.dist-info/RECORD", "")
    return name
`

func TestPipInstallsAnEditableInTheSandbox(t *testing.T) {
	inEachSandbox(t, orchtest.Files{
		".gitignore":     ".venv\n__pycache__\n",
		"pyproject.toml": "[build-system]\nrequires = []\nbuild-backend = 'backend'\nbackend-path = ['.']\n",
		"backend.py":     editableBackend,
		"src/app.py":     "value = 1\n",
		"orch.yaml": `
worktrees: {setup: python3 -m venv --without-pip --system-site-packages .venv && .venv/bin/python -m pip install -q --no-index -e .}
workers: [{id: a, run: echo 'value = 2' >src/app.py, allowed_artifacts: src/, verification: ".venv/bin/python -c 'import app; assert app.value == 2'"}]
`}, func(t *testing.T, p *project) {
		t.Helper()
		if p.Run(orchtest.Need(t, "python3"), "-c", "import pip, venv").Code != 0 {
			orchtest.LeaveOut(t, "needs pip")
		}
		wantEqual(t, "the module", p.sh("orch phase run >&2; cat src/app.py"), "value = 2")
	})
}

func TestWhereNothingConfinesChangedSettingsBlockTheRun(t *testing.T) {
	t.Parallel()
	for _, test := range []struct{ run, says, flags string }{
		{"git config user.email bot@example.com", "git config user.email test@example.com", ""},
		{"git config --global alias.x y", "git config --unset alias.x", "--no-land"},
		{`echo exit >"$MAIN/.git/hooks/pre-push"`, "the pre-push hook changed", ""},
		{"git -c core.hooksPath=/dev/null tag v2", "git tag -d v2", ""},
		{"git -c core.hooksPath=/dev/null tag -d v1", "git tag -f v1 ", ""},
	} {
		t.Run(test.says, func(t *testing.T) {
			t.Parallel()
			p := newPlainProject(t, orchtest.Files{"orch.yaml": "workers: [{id: a, allowed_artifacts: a, run: 'touch a; " + test.run + "'}]\n"})
			p.breakBubblewrap()
			orchtest.HideLandlock(t)
			p.Git("tag", "v1")
			wantContains(t, p.shExits(1, "orch phase run "+test.flags).Stdout, test.says, "No sandbox")
			p.sh("test ! -e a; orch phase run; test -e a")
		})
	}
}
