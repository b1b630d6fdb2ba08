package planner_test

import (
	"bufio"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/creack/pty"

	"github.com/orch/orch/internal/test/modeltest"
	"github.com/orch/orch/internal/test/orchtest"
	"github.com/orch/orch/phases"
)

const goal = "Add limits"

func analysis(scale, more string) string {
	return fmt.Sprintf(`{"scale": %q, "non_goals": ["No billing"], "allowed_artifacts": ["limit.txt"], "acceptance_criteria": "It limits",
		"verification": ["test -f limit.txt"], "validate": ["test -f README.md"]%s}`, scale, more)
}

func taskJSON(id, allowed, dependsOn string) string {
	return fmt.Sprintf(`{"id": %q, "goal": "Build %[1]s", "allowed_artifacts": %q, "acceptance_criteria": ["It works"], "verification": "true", "depends_on": %q}`,
		id, allowed, dependsOn)
}

func tasks(each ...string) string {
	return answer(`{"design": "One bucket.", "validate": ["test -f README.md"], "tasks": [` + strings.Join(each, ",") + `]}`)
}

func script(scale, more string) orchtest.Files {
	return orchtest.Files{
		"requirement-analyzer": answer(analysis(scale, more)),
		"task-decomposer":      tasks(taskJSON("a", "a.txt", ""), taskJSON("b", "b.txt", "")),
		"quality-fixer":        "answer",
	}
}

// terminal is orch as a person runs it.
type terminal struct {
	*os.File
	s      *stage
	screen *bufio.Reader
	kill   func()
	wait   func() int
}

func (s *stage) terminal(args ...string) *terminal {
	s.t.Helper()
	cmd := s.Command(orchtest.Binary(s.t, "orch"), args...)
	file, err := pty.Start(cmd)
	if err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(func() { _ = file.Close() })
	wait := func() int {
		_ = cmd.Wait() // the code tells
		return cmd.ProcessState.ExitCode()
	}
	return &terminal{File: file, s: s, screen: bufio.NewReader(file), wait: wait, kill: func() {
		_ = cmd.Process.Kill()
		wait()
	}}
}

// until returns what is printed up to the next prompt, or to the end.
func (t *terminal) until() (shown string, asked bool) {
	for !strings.Contains(shown, "leave it for later") || !strings.HasSuffix(shown, "\n> ") {
		char, _, err := t.screen.ReadRune()
		if err != nil {
			return shown, false
		}
		shown += string(char)
	}
	return shown, true
}

func (t *terminal) wantStop(step string) string {
	t.s.t.Helper()
	shown, asked := t.until()
	if !asked || !strings.Contains(shown, "For your approval: "+step) {
		t.s.t.Fatalf("want a stop at %s, but the terminal shows\n%s", step, shown)
	}
	return shown
}

// stop is a step that waits for approval, what is played before it, and some of what it shows.
type stop struct{ step, calls, shows string }

// The calls and stops of each scale are checked in full, from goal to landing.
// At every stop orch is killed, and started again.
func TestScales(t *testing.T) {
	t.Parallel()
	analysed := stop{"requirement-analyzer", "requirement-analyzer", "No billing"}
	const design = "design-doc design-doc+code-verifier design-doc+document-reviewer design-doc+design-sync"
	planned := stop{"work-planner", "acceptance-test-generator work-planner work-planner+document-reviewer", "Written by work-planner"}
	decomposed := stop{"task-decomposer", "task-decomposer", "$ test -f README.md"}
	const built = "a a+spec a+quality b b+spec b+quality quality-fixer +code +security"
	for scale, c := range map[string]struct {
		more  string
		stops []stop
		built string
		files string
	}{
		"small": {"", []stop{{"requirement-analyzer", "requirement-analyzer", "$ test -f limit.txt"}}, "build build+spec build+quality", "limit.txt"},
		"medium": {
			"", []stop{analysed, {"design-doc", "codebase-analyzer " + design, "Written by design-doc"}, planned, decomposed},
			built, "a.txt b.txt docs/design/add-limits.md docs/plans/add-limits-tests.md docs/plans/add-limits.md",
		},
		"large": {
			`, "ui": true, "lasting_choices": ["the store"]`,
			[]stop{
				analysed,
				{"prd", "prd prd+document-reviewer", "Written by prd"},
				{"ui-spec", "codebase-analyzer ui-spec ui-spec+document-reviewer", "Written by ui-spec"},
				{"adr", "adr adr+document-reviewer", "Status: Proposed"},
				{"design-doc", design, "Written by design-doc"},
				planned, decomposed,
			},
			built, "a.txt b.txt docs/adr/add-limits-x.md docs/design/add-limits-ui.md docs/design/add-limits.md " +
				"docs/plans/add-limits-tests.md docs/plans/add-limits.md docs/prd/add-limits.md",
		},
	} {
		t.Run(scale, func(t *testing.T) {
			s := newStage(t, script(scale, c.more))
			args := []string{"phase", "run", "--plain", "--goal", goal}
			term := s.terminal(args...)
			for _, stop := range c.stops {
				term.wantStop(stop.step)
				s.wantCalls(stop.calls)
				term.kill()

				term = s.terminal(args...)
				s.wantText(term.wantStop(stop.step), stop.shows)
				s.wantCalls("")
				s.wantFiles()
				fmt.Fprintln(term, "y")
			}
			if shown, asked := term.until(); asked || term.wait() != 0 {
				t.Fatalf("want the run to land, but the terminal shows\n%s", shown)
			}
			s.wantCallsInAnyOrder(c.built)
			s.wantFiles(strings.Fields(c.files)...)
			if status := s.Git("status", "--porcelain"); status != "" {
				t.Errorf("the checkout is not clean:\n%s", status)
			}
			if scale == "large" {
				s.wantText(s.Read("docs/adr/add-limits-x.md"), "Status: Accepted")
				s.wantText(s.prompt("codebase-analyzer", 1), "Written by prd")
				s.wantText(s.prompt("task-decomposer", 1), "Written by design-doc", "Status: Accepted")
			}
			s.wantText(s.Orch(0, args...).Stdout, "Nothing to do")
			s.wantCalls("")
		})
	}
}

func TestStopsWithoutATerminal(t *testing.T) {
	parts := script("medium", "")
	parts["requirement-analyzer.1"] = answer(analysis("medium", `, "open_questions": ["By key or by address?"]`))
	parts["design-doc+code-verifier.1"] = `echo '{"pass": false, "findings": [{"summary": "There is no Bucket type"}]}'`
	s := newStage(t, parts)
	const words = "Add limits\n\nKeep `$HOME` out of \"it\": {name}."
	s.script.Write(orchtest.Files{"issue.md": "\uFEFF" + strings.ReplaceAll(words, "\n", "\r\n")})
	args := []string{"plan", "new", "--from", s.script.Dir + "/issue.md", "--name", "add-limits"}

	s.wantText(s.Orch(4, args...).Stdout, "By key or by address?", "orch plan new --from ")
	s.Orch(0, "answer", "requirement-analyzer", "By key")
	s.Orch(4, args...)
	s.wantCalls("requirement-analyzer requirement-analyzer")
	s.wantText(s.prompt("requirement-analyzer", 2), "By key or by address?", "Answer: By key")

	s.Orch(0, "approve")
	s.wantText(s.Orch(4, args...).Stdout, "Written by design-doc, call 2")
	s.wantText(s.prompt("design-doc", 2), "There is no Bucket type")
	s.Orch(0, "answer", "design-doc", "Keep it in memory")
	s.wantText(s.Orch(4, args...).Stdout, "Written by design-doc, call 3")
	s.wantNoPlan()

	s.wantText(s.Orch(0, append(args, "--yes")...).Stdout, "$ test -f README.md", "Wrote orch.yaml")
	for _, part := range []string{"acceptance-test-generator", "work-planner", "work-planner+document-reviewer", "task-decomposer"} {
		s.wantText(s.prompt(part, 1), words, "- By key\n", "- Keep it in memory\n", "No billing")
	}
	s.wantText(s.Read("orch.yaml"), "- By key", "Non-goal: No billing", "reviewer: [code, security]")
	s.wantFiles("docs/design/add-limits.md", "docs/plans/add-limits-tests.md", "docs/plans/add-limits.md")
	s.wantText(s.Orch(2, args...).Stderr, "pass --force")
}

func TestTerminalTakesAnswers(t *testing.T) {
	parts := script("small", "")
	parts["requirement-analyzer.1"] = `echo '{"type": "blocked", "question": "Which API?"}'`
	s := newStage(t, parts)
	term := s.terminal("plan", "new", goal)
	shown, _ := term.until()
	s.wantText(shown, "asks: Which API?")
	fmt.Fprintln(term, "The public one")
	term.wantStop("requirement-analyzer")
	fmt.Fprintln(term, "Ten a second")
	term.wantStop("requirement-analyzer")
	fmt.Fprintln(term, "q")
	if shown, asked := term.until(); asked || term.wait() != 4 {
		t.Fatalf("want exit 4, but the terminal shows\n%s", shown)
	}
	s.wantText(s.prompt("requirement-analyzer", 3), "The public one", "Ten a second")
	s.wantNoPlan()
}

func TestUnsettledScaleIsSurveyedFirst(t *testing.T) {
	parts := script("unknown", "")
	parts["scale-analyzer.1"] = answer(analysis("unknown", ""))
	parts["scale-analyzer"] = answer(analysis("Small", ""))
	s := newStage(t, parts)
	s.wantText(s.Orch(4, "plan", "new", goal).Stdout, "For your approval: scale-analyzer")
	s.wantCalls("requirement-analyzer scale-survey scale-analyzer scale-analyzer")
	s.wantText(s.prompt("scale-analyzer", 1), "scale-survey is done")

	s.Orch(0, "plan", "new", goal, "--fresh", "--yes", "--scale", "small")
	s.wantCalls("requirement-analyzer")
	s.wantText(s.Read("orch.yaml"), "id: build")
}

// decompose is the arguments that plan from the last step, for a stage that has the documents.
func (s *stage) decompose(command ...string) []string {
	s.Commit("Design", orchtest.Files{"docs/design/limits.md": "Design.\n", "docs/plans/limits.md": "Plan.\n"})
	return append(command, goal, "--yes", "--name", "limits", "--start-at", "task-decomposer")
}

func TestFaultyPlanGoesBackAndNeverRuns(t *testing.T) {
	faults := []struct{ answer, feedback string }{
		{tasks(taskJSON("a", "a", "b"), taskJSON("b", "b", "a")), "dependency cycle: b -> a -> b"},
		{tasks(taskJSON("a", "src/", ""), taskJSON("b", "src/b", ""), taskJSON("c", "c", "")), "may both write src/b"},
		{tasks(taskJSON("a", "../x", "")), `pattern "../x" has ".."`},
		{tasks(taskJSON("a", "a", ""), taskJSON("b", "a", "a")), "make them one task"},
		{tasks(`{"id": "a", "goal": "g", "allowed_artifacts": "a", "context": ["big1", "big2"]}`), "split the task"},
		{"answer", "has no `data`"},
	}
	parts := script("", "")
	for i, fault := range faults {
		parts[fmt.Sprint("task-decomposer.", i+1)] = fault.answer
	}
	s := newStage(t, parts)
	s.Write(orchtest.Files{"big1": strings.Repeat("x", 40_000), "big2": strings.Repeat("y", 40_000)})
	args := s.decompose("phase", "run", "--goal")
	for range 2 {
		s.Orch(1, args...)
		s.wantCalls("task-decomposer task-decomposer task-decomposer")
	}
	s.Orch(0, args...)
	for i, fault := range faults {
		s.wantText(s.prompt("task-decomposer", i+2), fault.feedback)
	}
	s.wantText(s.prompt("task-decomposer", 1), "- docs/design/limits.md")
	s.wantText(s.Read("a.txt"), "call 1")
}

func TestYesNeverApprovesAWorker(t *testing.T) {
	s := newStage(t, orchtest.Files{"task-decomposer": tasks(strings.Replace(taskJSON("deploy", "a", ""), "{", `{"approval": true, `, 1))})
	s.wantText(s.Orch(4, s.decompose("phase", "run", "--goal")...).Stdout, "orch approve deploy")
	s.wantCalls("task-decomposer")
}

func TestStubGoesBackToItsBuilder(t *testing.T) {
	parts := script("", "")
	parts["quality-fixer.1"] = `echo '{"status": "stub_detected", "findings": [{"file": "b.txt", "line": 2, "summary": "Only a placeholder"}]}'`
	s := newStage(t, parts)
	s.Orch(0, s.decompose("plan", "new")...)
	s.Orch(0, "phase", "run")
	s.wantCallsInAnyOrder("task-decomposer a a+spec a+quality b b+spec b+quality quality-fixer b b+spec b+quality quality-fixer +code +security")
	s.wantText(s.prompt("b", 2), "b.txt:2: Only a placeholder")
	s.wantText(s.Read("b.txt"), "call 2")
}

func TestProposedDocumentsComeBeforeTheBuilders(t *testing.T) {
	s := newStage(t, script("medium", ""))
	s.Commit("Protect main", orchtest.Files{".orch/config.yaml": s.Read(".orch/config.yaml") + "land: pr\n"})
	origin := s.addOrigin()
	args := []string{"phase", "run", "--goal", goal, "--yes"}

	_, advice, _ := strings.Cut(s.Orch(4, args...).Stdout, "(see `orch ")
	advice, _, _ = strings.Cut(advice, "`")
	s.wantText(s.Orch(0, strings.Fields(advice)...).Stdout, "open the pull request")
	s.calls()
	s.wantText(s.Orch(4, args...).Stdout, "waits for docs/design/add-limits.md")
	s.wantCalls("")

	s.Git("merge", "--squash", s.In(origin).Git("for-each-ref", "--format=%(objectname)", "refs/heads/orch"))
	s.Git("commit", "--message", "Design")
	s.Git("push", "--quiet", "origin", "main")
	if status := s.status(s.Orch(0, append(args, "--json")...)); status.Status != "proposed" {
		t.Errorf("the run is %s", status.Status)
	}
	s.wantCallsInAnyOrder("a a+spec a+quality b b+spec b+quality quality-fixer +code +security")
	s.wantFiles(".orch/config.yaml", "docs/design/add-limits.md", "docs/plans/add-limits-tests.md", "docs/plans/add-limits.md")
}

func TestRepositoryReplacesAWorkflow(t *testing.T) {
	s := newStage(t, script("small", ""))
	s.Write(orchtest.Files{".orch/content/workflows/small.yaml": "steps:\n  - {id: note, goal: Note it., wirtes: NOTE.md}\n"})
	s.wantText(s.Orch(2, "plan", "new", goal, "--yes").Stderr, `workflows/small.yaml:2:32: unknown key "wirtes"`)
	s.Write(orchtest.Files{".orch/content/workflows/small.yaml": "steps:\n  - {id: note, goal: Note it., writes: NOTE.md}\n"})
	s.Orch(0, "plan", "new", goal, "--yes")
	s.wantCalls("requirement-analyzer note")
	s.wantFiles("NOTE.md")
}

func TestOnlyStopsAndTheEndAreNotified(t *testing.T) {
	s := newStage(t, script("small", ""))
	notify := fmt.Sprintf(`notify: 'sed -E "s/.*\"status\":\"([a-z]+)\",\"barrier.*/\1/" >> %s/notified'`, s.script.Dir)
	s.Write(orchtest.Files{".orch/config.yaml": s.Read(".orch/config.yaml") + notify})
	s.Orch(4, "plan", "new", goal)
	s.Orch(0, "approve")
	s.Orch(0, "plan", "new", goal)
	if got := s.script.Read("notified"); got != "waiting\nlanded\n" {
		t.Errorf("notify was told %q", got)
	}
}

func TestCommandsAreShownAfterAChangeOfScale(t *testing.T) {
	s := newStage(t, script("medium", ""))
	s.Orch(4, "phase", "run", "--goal", goal)
	s.Orch(0, "approve")
	s.wantText(s.Orch(0, "phase", "run", "--goal", goal, "--scale", "small").Stdout, "$ test -f limit.txt")
	s.wantCalls("requirement-analyzer build build+spec build+quality")
}

func TestStepsAreAddedByRequestAndFollowTheScale(t *testing.T) {
	s := newStage(t, script("medium", ""))
	s.Orch(4, "plan", "new", goal)
	s.Orch(0, "approve")
	s.wantText(s.Orch(4, "plan", "new", goal).Stdout, "For your approval: design-doc")
	s.Orch(0, "approve")
	s.wantText(s.Orch(4, "plan", "new", goal).Stdout, "For your approval: work-planner")
	run, err := phases.Open(t.Context(), s.Dir, "")
	if err != nil {
		t.Fatal(err)
	}
	var changes []string
	for event, err := range run.Events(t.Context()) {
		if err != nil {
			t.Fatal(err)
		}
		if added, ok := event.Fact.(phases.TasksAdded); ok {
			changes = append(changes, added.Workers[0].ID)
		} else if event.Type == "replanned" {
			changes = append(changes, event.Type)
		}
	}
	// The first author changes the plan's gates.
	if got, want := strings.Join(changes, " "), "codebase-analyzer replanned acceptance-test-generator work-planner"; got != want {
		t.Errorf("the run grew by %q, want %q", got, want)
	}

	s.wantText(s.Orch(4, "plan", "new", goal, "--scale", "large").Stdout, "For your approval: prd")
	if status := s.status(s.Orch(0, "status", "--json")); len(status.Workers) != 2 {
		t.Errorf("the steps of the other scale are still there: %+v", status.Workers)
	}
	s.Orch(0, "plan", "new", goal, "--scale", "large", "--yes")
	s.wantFiles("docs/design/add-limits.md", "docs/plans/add-limits-tests.md", "docs/plans/add-limits.md", "docs/prd/add-limits.md")
}

func TestBadRequestsStartNothing(t *testing.T) {
	s := newStage(t, nil)
	for args, want := range map[string]string{
		"plan new":                                            "say what to plan",
		"plan new x --scale tiny":                             "choose from small, medium, large",
		"plan new x --name ../y":                              `use "y"`,
		"plan new x --start-at desing-doc":                    `did you mean "design-doc"`,
		"plan new x --start-at work-planner":                  "main does not hold docs/design/x.md",
		"plan revise x":                                       "there is no plan",
		"phase run --goal=":                                   "the goal is empty",
		"phase run --yes":                                     "--yes needs --goal",
		"phase run --topic x":                                 "--topic needs --preset",
		"phase run --preset B1":                               "--topic TEXT",
		"phase run --preset B2 --topic x":                     "choose from B1, H3, code-review",
		"phase run --preset B1 --topic x --branch b":          "drop --branch",
		"phase run --preset B1 --topic x --worker-mode swarm": `did you mean "review_swarm"`,
		"phase run --preset code-review":                      "main changes nothing against main",
	} {
		s.wantText(s.Orch(2, strings.Fields(args)...).Stderr, want)
	}
	s.wantCalls("")
}

func TestSmallGoalThroughARealAgent(t *testing.T) {
	t.Parallel()
	repo := orchtest.NewRepo(t, orchtest.Files{"README.md": "A project.\n"})
	modeltest.New(t, func(r modeltest.Request) modeltest.Reply {
		switch {
		case strings.Contains(r.Text, "Your review:"):
			return modeltest.Say(`{"pass": true, "findings": []}`)
		case strings.Contains(r.Text, "Your task: requirement-analyzer"):
			return modeltest.Say("Here it is.\n" + `{"type": "ready", "summary": "One file.", "data": ` + analysis("small", "") + "}")
		}
		return modeltest.Turn(r, modeltest.Write("limit.txt", "10\n"), modeltest.Say(`{"type": "ready", "summary": "Wrote the limit."}`))
	}).Equip(t, repo, "codex")
	repo.Orch(0, "phase", "run", "--goal", goal, "--yes")
	if got := repo.Git("show", "main:limit.txt"); got != "10" {
		t.Errorf("limit.txt holds %q", got)
	}
}
