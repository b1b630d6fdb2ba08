package guard_test

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/orch/orch/internal/test/orchtest"
)

func TestMain(m *testing.M) { orchtest.Main(m) }

const config = `forbidden_artifacts: [ci/]
guard:
  branches:
    - {match: "agent/**", allowed_artifacts: [src/]}
`

// prelude gives scripts: save, which commits everything; and branch NAME FILE...,
// which commits the files on a new branch and returns.
const prelude = `
save() { git add -A && git commit -q --allow-empty -m "${1:-Work}"; }
branch() { b=$1; shift; git switch -qc "$b"; for f; do mkdir -p "$(dirname "$f")"; echo "$b" >"$f"; done; save; git switch -q -; }
`

// user is someone at a shell in a guarded repository.
type user struct {
	*orchtest.Repo
	t *testing.T
}

// newUser has a branch in scope, agent/good, and one that is not, agent/bad.
func newUser(t *testing.T) user {
	t.Helper()
	orchtest.Binary(t, "orch")
	u := user{orchtest.NewRepo(t, orchtest.Files{
		".orch/config.yaml": config, "src/a": "a\n", "ci/job": "job\n", "notes": "notes\n", "todo": "todo\n",
	}), t}
	u.sh("branch agent/good src/a src/new; branch agent/bad src/a ci/job")
	return u
}

func (u user) in(dir string) user { return user{u.In(filepath.Join(u.Dir, dir)), u.t} }

// try runs a script, and returns what it printed with whether it ran to its end.
func (u user) try(script string) (output string, ok bool) {
	u.t.Helper()
	exit := u.Run("sh", "-ec", "exec 2>&1; export GIT_EDITOR=true"+prelude+script)
	return strings.TrimSuffix(exit.Stdout, "\n"), exit.Code == 0
}

func (u user) sh(script string) string {
	u.t.Helper()
	output, ok := u.try(script)
	if !ok {
		u.t.Fatalf("failed: %s\n%s", script, output)
	}
	return output
}

// passes runs a script, about which orch must have nothing to say.
func (u user) passes(script string) {
	u.t.Helper()
	if output := u.sh(script); strings.Contains(output, "orch: ") {
		u.t.Fatalf("orch spoke up: %s\n%s", script, output)
	}
}

// isRefused runs a script, which orch must refuse in the given words.
func (u user) isRefused(script string, words ...string) string {
	u.t.Helper()
	output, ok := u.try(script)
	if ok {
		u.t.Fatalf("not refused: %s\n%s", script, output)
	}
	u.wantWords(output, append(words, "orch: refused")...)
	return output
}

// followAdvice runs the command that a refusal gives, if it gives one.
func (u user) followAdvice(refusal string) {
	u.t.Helper()
	if match := regexp.MustCompile(`files, run: (.*)`).FindStringSubmatch(refusal); match != nil {
		u.passes(match[1])
	}
}

func (u user) wantWords(output string, words ...string) {
	u.t.Helper()
	for _, word := range words {
		if !strings.Contains(output, word) {
			u.t.Fatalf("%q is missing from:\n%s", word, output)
		}
	}
}

func (u user) wantSame(what, got, want string) {
	u.t.Helper()
	if got != want {
		u.t.Fatalf("%s:\n%s\nwant:\n%s", what, got, want)
	}
}

// checkout describes the branch, the index and every file.
func (u user) checkout() string {
	u.t.Helper()
	return u.sh("git status --porcelain --branch | sed 's/\\.\\.\\..*//'; git rev-parse HEAD; git ls-files -s; git stash list; find . -name .git -prune -o -type f -exec cksum {} + | sort")
}
