package scripts

import (
	"errors"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"testing"
)

type files map[string]string

func (f files) Read(path string) ([]byte, error) {
	content, ok := f[path]
	if !ok {
		return nil, fs.ErrNotExist
	}
	return []byte(content), nil
}

func (f files) Paths() ([]string, error) { return slices.Collect(maps.Keys(f)), nil }

func restored(t *testing.T, target, work files, command string) files {
	t.Helper()
	edits, err := Restore(target, work, []string{command})
	if err != nil {
		t.Fatal(err)
	}
	got := files{}
	for _, edit := range edits {
		if got[edit.Path] = string(edit.Content); edit.Remove {
			got[edit.Path] = "removed"
		}
	}
	return got
}

func TestWhatCommandsRun(t *testing.T) {
	t.Parallel()
	target := files{
		"a.sh": "true", "my test.sh": "true", "check.py": "", "app.py": "", "data": "", "t/a_test.py": "", "t/a.test.js": "", "tox.ini": "", "gen.go": "",
		"ci/run":       "#!/usr/bin/env bash\nhere=$(dirname \"$0\")\n. \"$here/lib.sh\"\nfor t in t/*.sh; do sh $t; done\n",
		"ci/lib.sh":    "${PYTHON:-python3} check.py; ./ci/run",
		"t/one.sh":     "",
		"Makefile":     "include vars.mk\n.PHONY: all\nall: lint\n\t@$(PY) \\\n\tcheck.py\nlint: a.sh\n\t-sh $<\nserve:\n\t$(PY) app.py\nsub: ; $(MAKE) -C web\nloop: loop\n\t$(MAKE) loop\n",
		"vars.mk":      "PY ?= python3\ninclude vars.mk\n",
		"justfile":     "test: lint\n  ./a.sh\nlint:\n  tox\n",
		"web/Makefile": "test:\n\tnpm t\n", "web/run.js": "", "web/serve.js": "",
		"web/package.json": `{"scripts": {"test": "npm run test:unit", "test:unit": "node run.js", "start": "node serve.js"}}`,
	}
	for command, want := range map[string]string{
		"sh a.sh":                                "a.sh",
		"true && (./a.sh | cat)":                 "a.sh",
		"bash -eo pipefail a.sh data":            "a.sh",
		`sh "my test.sh"`:                        "my test.sh",
		"sh <a.sh":                               "a.sh",
		"sh -ec '. ./a.sh'":                      "a.sh",
		`test "$(sh a.sh)" = ok`:                 "a.sh",
		"X=1 env Y=2 timeout 5m $PWD/a.sh":       "a.sh",
		"python3.12 -W error check.py data":      "check.py",
		"uv run check.py":                        "check.py",
		"python -m check":                        "check.py",
		"python -m tox":                          "tox.ini",
		"go run gen.go":                          "gen.go",
		"ci/run":                                 "check.py,ci/lib.sh,ci/run",
		"cd ci && sh lib.sh":                     "check.py,ci/lib.sh,ci/run",
		"make -j 4":                              "Makefile,a.sh,check.py,vars.mk",
		"make loop":                              "Makefile,vars.mk",
		"make sub":                               "Makefile,vars.mk,web/Makefile,web/package.json,web/run.js",
		"just test":                              "a.sh,justfile,tox.ini",
		"npm --prefix web test":                  "web/package.json,web/run.js",
		"pnpm -r test":                           "web/package.json,web/run.js",
		"cd web; run-s test:*":                   "web/package.json,web/run.js",
		"grep -q x data && cat a.sh":             "",
		"pytest t/a_test.py":                     "",
		"uv run python -m pytest t/a_test.py":    "",
		"node --test t/a.test.js":                "",
		"go test ./... && sh /a.sh; sh ../a.sh ": "",
		"if (":                                   "",
	} {
		got := slices.Sorted(maps.Keys(restored(t, target, files{}, command)))
		if strings.Join(got, ",") != want {
			t.Errorf("%s runs %q, want %s", command, got, want)
		}
		if same := restored(t, target, target, command); len(same) > 0 {
			t.Errorf("%s: restored %v, though nothing changed", command, same)
		}
	}
}

func TestWhatIsPutBack(t *testing.T) {
	t.Parallel()
	manifest := files{"package.json": `{"scripts": {"test": "jest", "dev": "vite"}}`}
	for _, c := range []struct {
		name, command      string
		target, work, want files
	}{
		{"a new script", "sh a.sh", files{}, files{"a.sh": "true"}, files{}},
		{"a first makefile", "make test", files{}, files{"Makefile": "test:"}, files{}},
		{"a makefile that hides another", "make test", files{"Makefile": "test:"}, files{"Makefile": "test:", "GNUmakefile": ""}, files{"GNUmakefile": "removed"}},
		{"a dependency and another script", "npm ci && npm test", manifest, files{"package.json": `{"dependencies": {"a": "1"}, "scripts": {"test": "jest"}}`}, files{}},
		{
			"the test script", "npm test", manifest, files{"package.json": `{"name": "n", "scripts": {"pretest": "rm -r t", "test": "true"}}`},
			files{"package.json": "{\n  \"name\": \"n\",\n  \"scripts\": {\n    \"test\": \"jest\"\n  }\n}\n"},
		},
		{"a broken manifest", "npm test", manifest, files{"package.json": "null"}, manifest},
	} {
		if got := restored(t, c.target, c.work, c.command); !maps.Equal(got, c.want) {
			t.Errorf("%s: restored %q, want %q", c.name, got, c.want)
		}
	}
}

type unreadable struct{ files }

func (unreadable) Read(string) ([]byte, error) { return nil, fs.ErrPermission }

func TestUnreadableTargetIsAnError(t *testing.T) {
	t.Parallel()
	if _, err := Restore(unreadable{}, files{}, []string{"sh a.sh"}); !errors.Is(err, fs.ErrPermission) {
		t.Errorf("got %v", err)
	}
}
