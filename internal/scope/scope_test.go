package scope_test

import (
	"strings"
	"testing"

	"github.com/orch/orch/internal/scope"
)

func judge(t *testing.T, allowed, forbidden []string, path string) (scope.Rule, string) {
	t.Helper()
	s, err := scope.New(allowed, forbidden)
	if err != nil {
		t.Fatal(err)
	}
	return s.Judge(path)
}

func TestPatterns(t *testing.T) {
	// Each column is a list: paths that both readings match, that only the
	// forbidding one matches, and that neither does.
	for _, row := range []struct{ patterns, both, wide, neither string }{
		{`src/api src/api/ src/api/** ./src/api /src/api src\api\ src//api/.`, "src/api src/api/a src/api/b/.c", "SRC/Api/a", "src/api2 src x/src/api"},
		{"go.mod", "go.mod", "a/b/go.mod GO.MOD", "go.mod2 xgo.mod"},
		{"/go.mod ./go.mod", "go.mod", "Go.Mod", "a/go.mod"},
		{"*.lock", "a.lock .lock", "x/a.lock a.lock/x A.LOCK", "a.locks"},
		{"secrets/", "secrets secrets/a", "x/secrets/a", "secrets2/a"},
		{"src/*.go", "src/a.go src/.go", "src/a.go/x", "src/x/a.go x/src/a.go"},
		{"src/*", "src/a src/.a", "src/a/b", "src"},
		{"src/*/ src/*/**", "src/a/b src/a/b/c", "src/a", "src"},
		{"**/*_test.go", "a_test.go x/.y/a_test.go", "", "a.go"},
		{"a/**/b", "a/b a/x/y/b a/x/b/c", "", "a/xb"},
		{"src/**.go", "src/a.go src/x/y/a.go", "", "a.go src/a.c"},
		{"src/{a,b}/ src/{a,{b,c/d}}", "src/a/x src/b src/b/x", "", "src/ab src/c"},
		{"v[12]/?.txt v[1-2]/?.txt v[!3-9]/?.txt", "v1/a.txt v2/é.txt v1/..txt", "V1/a.TXT", "v3/a.txt v1/ab.txt v1/.txt"},
		{"app/[id]/page.tsx app/[id]/*.tsx", "app/[id]/page.tsx app/i/page.tsx", "app/[ID]/page.tsx", "app/id/page.tsx"},
		{"app/[[...slug]]/", "app/[[...slug]]/page.tsx", "", "app/slug/page.tsx"},
		{"{{name}}/*.py", "{{name}}/a.py", "", "name/a.py"},
		{"x/{a,b}", "x/{a,b}", "", "x/a,b"},
		{"** . ./ / **/", "a .a/b/c", "", ""},
		{"x/[a-c]", "x/b", "x/B", "x/d"},
		{"x/caf\u00e9 x/cafe\u0301 x/caf?", "x/caf\u00e9 x/cafe\u0301", "x/CAFE\u0301", "x/caf"},
		{"x/\xe9", "x/\xe9", "", "x/\xe8"},
	} {
		for pattern := range strings.FieldsSeq(row.patterns) {
			for _, column := range []struct {
				paths           string
				allows, forbids bool
			}{{row.both, true, true}, {row.wide, false, true}, {row.neither, false, false}} {
				for path := range strings.FieldsSeq(column.paths) {
					if rule, _ := judge(t, []string{pattern}, nil, path); (rule == "") != column.allows {
						t.Errorf("allowing %q: %q gives %q", pattern, path, rule)
					}
					if rule, _ := judge(t, []string{"**"}, []string{pattern}, path); (rule == scope.Forbidden) != column.forbids {
						t.Errorf("forbidding %q: %q gives %q", pattern, path, rule)
					}
				}
			}
		}
	}
}

func TestForbiddenIsReportedFirstAndAsWritten(t *testing.T) {
	if rule, pattern := judge(t, []string{"src/"}, []string{"a", `.\ci\`}, "ci/a b\n\"c"); rule != scope.Forbidden || pattern != `.\ci\` {
		t.Errorf("got %q, %q", rule, pattern)
	}
	if rule, _ := judge(t, nil, nil, "a"); rule != scope.OutsideAllowed {
		t.Errorf("an empty scope gives %q", rule)
	}
}

func TestBadPatternsSayWhatToWrite(t *testing.T) {
	for pattern, want := range map[string]string{
		"": `"**"`, " ": `"**"`, "!x": `put "x" in the other list`, "../x": "relative", "a/{..,b}/c": "relative",
		"/home/me/repo/src/": `write "src/"`, "/home/me/repo": `write "."`, "~/x": "relative", `C:\src`: "drive letter",
		"a[b": `"[[]"`, "a{b,c": `"[{]"`, "{a,}": "comma", strings.Repeat("{a,b}", 40): "alternatives",
	} {
		if err := scope.Check(pattern, "/home/me/repo"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want an error with %s", pattern, err, want)
		}
	}
	for _, pattern := range []string{"/home/me/repo2", "./~x", "./!x", "a[[]b", "a..b"} {
		if err := scope.Check(pattern, "/home/me/repo"); err != nil {
			t.Error(err)
		}
	}
}

func TestOverlap(t *testing.T) {
	for _, test := range []struct{ a, b, want string }{
		{"src/", "src/api/", "src/api"},
		{"**", ".", "x"},
		{"src/*.go", "**/a_*", "src/a_.go"},
		{"v[1-5]", "v[!1-4]", "v5"},
		{"{a,b}/c", "b/", "b/c"},
		{"src/api", "src/api2", ""},
		{"*.go", "*.md", ""},
		{"src/*", "src/a/b", ""},
		{"Src", "src", ""},
	} {
		if got, ok := scope.Overlap([]string{test.a}, []string{test.b}); got != test.want || ok != (got != "") {
			t.Errorf("Overlap(%q, %q) = %q, %v; want %q", test.a, test.b, got, ok, test.want)
		}
	}
}

func TestCovers(t *testing.T) {
	for _, test := range []struct {
		forbidden, allowed string
		want               bool
	}{
		{"src/", "src/api/", true},
		{"SRC", "x/src/*.go", true},
		{"*.lock", "**/yarn*.lock", true},
		{"**", "**", true},
		{"app/[id]/", "app/[id]/page.tsx", true},
		{"src/api/", "src/", false},
		{"*.lock", "src/", false},
		{"a/", "{a,b}/", false},
		{"/go.mod", "**/go.mod", false},
	} {
		forbidden, _ := scope.Compile(test.forbidden)
		allowed, _ := scope.Compile(test.allowed)
		if got := forbidden != nil && allowed != nil && forbidden.Covers(allowed); got != test.want {
			t.Errorf("Covers(%q, %q) = %v", test.forbidden, test.allowed, got)
		}
	}
}
