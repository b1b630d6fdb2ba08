package cli

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/orch/orch/internal/test/githubtest"
	"github.com/orch/orch/internal/test/orchtest"
	"github.com/orch/orch/internal/text"
)

var (
	fenced = regexp.MustCompile("(?ms)^```(sh|console|yaml|markdown)\n(.*?)^```")
	// savedAs is the first line of a block that shows a whole file.
	savedAs = regexp.MustCompile(`\A(?:#|<!--) ([\w./-]+\.(?:yaml|md))(?: -->)?\n`)
	// testedElsewhere matches what needs orch's source, a browser, a planning agent,
	// somebody's pull request or other machines, and what only a worker can run.
	// The tests of those parts run such commands.
	testedElsewhere = regexp.MustCompile(`^(go |make |\.ci/|claude |orch-temporal |echo .*ORCH_REPORT)|` +
		`orch (signal|fix \d|plan new|plan revise)|--serve\b`)
	// varying is what differs from one run of an example to the next, or with the version of git.
	varying  = regexp.MustCompile(`\b(\d{8}-[0-9a-f]{4}|[0-9a-f]{7,40}|(\d+m)?[\d.]+ ?(ms|s|kB|MB))\b|fatal: .* aborted by .*hook| +`)
	progress = regexp.MustCompile(`(?m)^\[\d+:\d\d\] .*\n`)
)

// endOfCommand follows the output of each command of a console block.
const endOfCommand = "\x1e"

// TestExamplesInTheManualRun runs the blocks of each page in order, in the
// repository of testdata/manual. A command of a sh block must succeed or wait for
// the person, and one of a console block must print what the page shows.
func TestExamplesInTheManualRun(t *testing.T) {
	t.Parallel()
	orchtest.Binary(t, "orch")
	for name, page := range manual(t) {
		script := scriptOf(page)
		if !strings.Contains(script, "orch ") {
			if strings.Contains(page, "$ orch ") {
				t.Errorf("%s has an example outside a console block", name)
			}
			continue
		}
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			got := withOutput(page, runExamples(t, name, script))
			switch {
			case varying.ReplaceAllString(got, "") == varying.ReplaceAllString(page, ""):
			case *update:
				if err := os.WriteFile(filepath.Join(orchtest.Root(), name), []byte(got), 0o644); err != nil {
					t.Fatal(err)
				}
			default:
				t.Errorf("run `make docs`, if it is right that the examples now print:\n%s", diff.Diff("shown", []byte(page), "printed", []byte(got)))
			}
		})
	}
}

func scriptOf(page string) string {
	var script strings.Builder
	for _, block := range fenced.FindAllStringSubmatch(page, -1) {
		language, body := block[1], block[2]
		if file := savedAs.FindStringSubmatch(body); file != nil {
			fmt.Fprintf(&script, "\nmkdir -p %s; printf %%s %s >%s; git add .; git commit --quiet --message Save", filepath.Dir(file[1]), text.Quote(body), file[1])
		}
		for line := range strings.Lines(body) {
			switch {
			case language == "console" && strings.HasPrefix(line, "$ "):
				fmt.Fprintf(&script, "\n{\n%s} 2>&1 || true; printf %s", line[len("$ "):], endOfCommand)
			case language != "sh" || testedElsewhere.MatchString(line):
			case strings.HasSuffix(line, "&\n"):
				fmt.Fprintf(&script, "\n{\n%s} >&2; started=\"$started $!\"", line)
			default:
				fmt.Fprintf(&script, "\n{\n%s} >&2 || test $? = %d", line, exitWaiting)
			}
		}
	}
	// A bare wait would succeed whatever became of them.
	return script.String() + "\nfor job in $started; do wait $job; done"
}

// runExamples returns what each command of the console blocks prints.
func runExamples(t *testing.T, name, script string) []string {
	t.Helper()
	user := orchtest.NewRepo(t, nil)
	user = user.In(filepath.Join(user.Home, "shop"))
	user.Write(orchtest.Files{"README.md": "# Shop\n"})
	start := text.Quote(filepath.Join(orchtest.Root(), "testdata", "manual", "start.sh"))
	run := func(script string) string {
		exit := user.Run("sh", "-ec", script)
		if exit.Code != 0 {
			t.Fatalf("exit %d\n%s%s", exit.Code, exit.Stdout, exit.Stderr)
		}
		return exit.Stdout
	}
	run("sh " + start + " " + strings.TrimSuffix(filepath.Base(name), ".md"))
	if strings.Contains(script, "orch follow") {
		addColleague(t, user)
	}
	asShown := strings.NewReplacer(user.Home, "~", "http://"+githubtest.Host, "https://github.com")
	return strings.Split(asShown.Replace(run(script)), endOfCommand)
}

// addColleague puts the repository on a forge, where someone comments on each
// pull request, and merges it once that has been answered.
func addColleague(t *testing.T, user *orchtest.Repo) {
	t.Helper()
	hub := githubtest.Start(t, user)
	hub.AddRemote(user, "origin", "acme/shop")
	hub.Intercept(func(_ http.ResponseWriter, _ string, serve func()) {
		serve()
		for _, pull := range hub.Pulls() {
			if len(pull.Comments) == 0 {
				hub.Comment(pull.Number, githubtest.Comment{Author: githubtest.Teammate, Path: "src/login.js", Line: 2, Body: "Only return to our own site"})
			} else if len(pull.Comments) > 1 && pull.State == "OPEN" {
				hub.Squash(pull.Number)
			}
		}
	})
}

// withOutput returns page with outputs under the commands of its console blocks, less their lines of progress.
func withOutput(page string, outputs []string) string {
	return fenced.ReplaceAllStringFunc(page, func(block string) string {
		if !strings.HasPrefix(block, "```console") {
			return block
		}
		var shown strings.Builder
		for _, command := range captures(`(?m)^(\$ .*\n)`, block) {
			output := progress.ReplaceAllString(outputs[0], "")
			shown.WriteString(command + strings.TrimLeft(output, "\n"))
			outputs = outputs[1:]
		}
		return "```console\n" + shown.String() + "```"
	})
}

// The manual is to stay short enough to read. The references are for looking things up.
func TestTheManualIsShort(t *testing.T) {
	t.Parallel()
	notForReading := regexp.MustCompile(`/(commands|plan|formats|architecture|contributing|performance)\.md$`)
	words := 0
	for name, page := range manual(t) {
		if !notForReading.MatchString(name) {
			words += len(strings.Fields(page))
		}
	}
	if words > 11_500 {
		t.Errorf("the pages for users have %d words: say less, or make the behaviour simpler", words)
	}
}
