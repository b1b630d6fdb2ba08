package tasklist

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/orch/orch/internal/scope"
	"github.com/orch/orch/internal/text"
)

var shop = Checkout{Root: "/work/shop", Tracked: []string{"README.md", "src/cart/cart.py", "src/cart/util.py", "src/pay/util.py", "contracts/README.md", ".github/workflows/ci.yml"}}

// read takes a list with ´ for each backtick.
func read(t *testing.T, markdown string) *List {
	t.Helper()
	list, err := Read(strings.ReplaceAll(markdown, "´", "`")+"\n", shop)
	if err != nil {
		t.Fatal(err)
	}
	return list
}

func TestPathsOfATask(t *testing.T) {
	t.Parallel()
	for task, want := range map[string]string{
		"Change the port in ´compose.yaml´ and ´backend/Dockerfile´":       "backend/Dockerfile compose.yaml",
		"Pin the image in Dockerfile, and add dist to .gitignore.":         "Dockerfile .gitignore",
		"Migrate with ´tool run --file=db/schema.sql´ or --file=db/x.sql":  "",
		"Port it to Node.js, e.g. with console.log, and/or ´self.history´": "",
		"Serve ´/api/items.json´ as https://example.com/a/b.html does":     "",
		"Add totals to src/cart/sum.py per data-model.md":                  "src/cart/sum.py",
		"Create src/a.py, following ´src/cart/cart.py´ and ´src/b.py´":     "src/a.py",
		"Update quickstart.md and ´contracts/README.md´":                   "contracts/README.md quickstart.md",
		"Round prices (cart.py:10-20)":                                     "src/cart/cart.py",
		"Tidy util.py, ci.yml and fresh.py":                                "src/cart/util.py src/pay/util.py .github/workflows/ci.yml **/fresh.py",
		"Create ´tax.py´ in ´src/tax/´":                                    "src/tax/",
		"Add ´app/(shop)/[id]/page.tsx´ and (app/[id]/a.tsx)":              "app/(shop)/[id]/page.tsx app/[id]/a.tsx",
		"**Format** src/**/*.py and db/<stamp>_init.sql, lib/.../Tax.kt":   "src/**/*.py db/*_init.sql lib/**/Tax.kt",
		"在src/tax.py中计算税额":                                                 "src/tax.py",
		"Edit [the cart](src/cart/cart.py)":                                "src/cart/cart.py",
		"Add a flag that prints a sample ´compose.yaml´":                   "",
		"Write unit tests for src/cart/cart.py":                            "",
		"Final verification\n  - Open ´src/cart/cart.py´":                  "",
		"Report sizes\n  - Skip big ones, such as assets/video/":           "",
		"Report sizes\n  - Put it in src/size.py\n  - _Design: src/x.py_":  "src/size.py",

		"X\n  - Files: a.py\n  - Then ´git add a.py src/b.py src/ .´": "a.py src/b.py",
		"X\n  - Files: None":                                                 "",
		"X\n  - Files: TBD":                                                  "",
		"X\n  - Files: --file=x, ../x, /etc/hosts":                           "",
		"X\n  - _Files: a.py, b.py_":                                         "a.py b.py",
		"X\n- Files: ´b´, c/d.go (new, small) and e/{f,g}.go":                "b c/d.go e/{f,g}.go",
		"X\n  - Files: ´docs/User Guide.md´, src\\win.py":                    "docs/User Guide.md src/win.py",
		"X\n  - Files: ´a.py´ (drop ´OLD´), ´b.py´ - the ´c´ one":            "a.py b.py",
		"X\n  - Files:\n    - Modify: ´a.py:3-9´\n    - Read: ´b.py´":        "a.py",
		"X\n  - Files: /Users/kim/shop/shop/src/n.py, /work/shop/README.md":  "src/n.py README.md",
		"X\n  - Files: /home/kim/other/src/cart/cart.py, ~/.config/tool.yml": "src/cart/cart.py",
	} {
		if got := strings.Join(read(t, "- [ ] T1 "+task).Tasks[0].Files, " "); got != want {
			t.Errorf("%q: got %q, want %q", task, got, want)
		}
	}
}

func TestCommandsOfATask(t *testing.T) {
	t.Parallel()
	for verify, want := range map[string]string{
		"go test ./...":                 "go test ./...",
		"mytool check --all":            "mytool check --all",
		"´mytool´":                      "mytool",
		"´make lint´; also ´make test´": "make lint¶make test",
		"´cd x´ && ´make´ | ´grep ok´":  "cd x && make | grep ok",
		"´cd y´, then ´make´ and ´make check´ must pass": "cd y && make && make check",
		"´make a´ prints ´ok´ and ´done´; then ´make b´": "make a¶make b",
		"´make´ succeeds and ´dist/app.js´ exists":       "make",
		"´pytest´ passes with no errors":                 "pytest",
		"´´test `id -u` -gt 0´´":                         "test `id -u` -gt 0",
		"´pytest -q 2>&1 | tail -5´":                     "pytest -q",
		"´make | tail -n 3 && echo OK´":                  "make && echo OK",
		"´diff <(make a) b´":                             "bash -c 'diff <(make a) b'",
		"´cd /Users/kim/shop && cat /work/shop/a´":       "cat ./a",
		"\n    ´´´sh\n    make a\n    make b\n    ´´´":   "set -e\nmake a\nmake b",

		"Open the page and confirm that it greets": "",
		"make sure the page loads":                 "",
		"go to /login":                             "",
		"None":                                     "",
		"´dist/app.js´ exists":                     "",
		"´total()´ returns ´3´":                    "",
		"´pytest´ fails":                           "",
		"´grep -c TODO a.py´ returns 0":            "",
		"´grep x a && echo BAD || echo OK´":        "",
		"´git push && make´":                       "",
		"´curl -f localhost:80´":                   "",
		"´echo PASS´":                              "",
		"´npm run dev´":                            "",
		"´curl localhost:<port>´":                  "",
		"´cd /home/kim/elsewhere && make´":         "",
		"\n    ´´´python\n    run\n    ´´´":        "",
	} {
		task := read(t, "- [ ] T1 Write a/b.py\n  - Verify: "+verify).Tasks[0]
		if got := strings.Join(task.Commands, "¶"); got != want {
			t.Errorf("%q: got %q, want %q", verify, got, want)
		}
		if want == "" && len(task.Criteria) != 1 {
			t.Errorf("%q is no command, and its criteria are %q", verify, task.Criteria)
		}
	}
}

// sketch has each task's id, with "?" for a check, "|" for [P] and what it comes after; then the lines that are warned of.
func sketch(list *List) string {
	words := text.Each(list.Tasks, func(t *Task) string {
		return t.ID + map[bool]string{true: "?"}[t.Check] + map[bool]string{true: "|"}[t.Parallel] + text.After("<", strings.Join(t.After, ","))
	})
	return strings.Join(slices.Concat(words, text.Each(list.Warnings, func(w Warning) string { return fmt.Sprint("!", w.Line) })), " ")
}

func TestTasksOfAList(t *testing.T) {
	t.Parallel()
	for markdown, want := range map[string]string{
		"- [ ] 1. A\n- [ ] 1.1 B\n- [ ]* 1.2 C\n- [ ] 1.3* (P) D\n- [x] 2. E\n  - [ ] 2.1 F":     "1.1 1.2 1.3| 2.1 !3",
		"- [ ] 1. A\n  - [x] 1.1 B\n- [X] 2. C\n- [ ] 3. D":                                      "3",
		"- [ ] 1. A\n  - Do it\n- [ ] 1.1 Write unit tests\n- [ ] 2. B\n  - In sum\n- [ ] 2.1 C": "1 1.1 2.1 !4",
		"1. [ ] [P] **T001** A\n2. [ ] **T002: B**\n3. [ ] [T003] C":                             "T001| T002 T003",
		"    - [ ] T1 A\n    - [ ] T2 B":                                                         "T1 T2",
		"- [ ] 404 page\n- [ ] S3 bucket":                                                        "task-1 task-2",
		"- [ ] 1 A\n- [ ] 1 B\n- [-] 2 C\n- [ ] 3 ~~D~~\n- [ ] 4 Open a pull request":            "1 1_2 2 !2 !3 !4 !5",
		"- [ ] T1 A\n- [ ] T2 B\n- [ ] C\n- [WIP] T3 D\n-[ ] T4 E\n- T5 F\n\n> - [ ] T6 G":       "T1 T2 task-3 !3 !4 !5 !6 !8",
		"- [ ] T1 A\n\n<!--\n- [ ] T2 B\n-->\n´´´\n- [ ] T3 C":                                   "T1 !4 !6",
		"---\nname: x\n---\n<details>\n- [ ] T1 A\n</details>":                                   "T1",
		"## Task 1: A\n- [x] Step 1\n## Task 2: B ✅\n## Task 3: C\n- [x] Step 1\n- [ ] Step 2":   "3",
		"## Task 1: A\n´´´md\n´´´sh\nx\n´´´\n´´´\n## Task 2: B\n´´´sh\ny\n´´´":                   "1 2",
		"## Task 1: A\n- [ ] 1.1 B\n- [ ] 1.2 C\n## Notes\n### 2 D\nFiles: a":                    "1.1 1.2 2",

		"## Task 1: Plot f(x)\n## Task 2: Show a ✓ on save\n## Task 3: Set it to DONE\n## Task 4: Parse [x] boxes":          "1 2 3 4",
		"## ✅ Task 1: A\n## Task 2: ✅ B\n## Task 3: C ✅ DONE (May)\n## Task 4: D - DONE\n## Task 5: E (done)\n## Task 6: F": "6",
		"- [ ] T1 Create a PR template in .github/pr.md\n- [ ] T2 Create a PR that quotes ´README.md´":                      "T1 !2",

		"- [ ] T1 A\n- [ ] T2 Run ´pytest src/a.py´\n- [ ] T3 Run the linter and fix it\n- [ ] T4 Run the migration": "T1 T2? T3 T4",
		"- [ ] T1 A\n- [ ] T2 Ensure that it takes the latest\n- [ ] T3 Ensure all tests pass":                       "T1 T2 T3?",
		"- [x] T1 A\n\n**Checkpoint**: a\n# B\n- [ ] T2 B\n\n**Checkpoint**: b\n# Checklist\n- [ ] c\n- [ ] d":       "T2 task-4? task-5?",

		"- [ ] T1 A\n- [ ] T2 B\n- [ ] T3 C\n- [ ] T4 D (depends on T1–T2 and T3)":   "T1 T2 T3 T4<T1,T2,T3",
		"- [ ] 1 A\n- [ ] 2 Stop after 1 try\n- [ ] 3 C\n  - Depends on: 1, 9":       "1 2 3<1 !4",
		"- [ ] T1 A\n- [ ] T2 B\n- [ ] T3 C\n# Order\n- T1 blocks T2\n- T3 needs T2": "T1 T2<T1 T3<T2",
		"- [ ] T1 A, after T2\n- [ ] T2 B":                                           "T2 T1<T2 !2",
		"- [ ] T1 A, after T2\n- [ ] T2 B, after T1":                                 "T2 T1<T2 !2 !2",
	} {
		if got := sketch(read(t, markdown)); got != want {
			t.Errorf("%q:\n got %s\nwant %s", markdown, got, want)
		}
	}
}

func TestAChecklistKeepsTheCommandsOfEachItem(t *testing.T) {
	t.Parallel()
	list := read(t, "## Checklist\n- [ ] It builds\n  - Verify: ´make a´\n- [ ] It is neat\n  - Verify: ´make b´\n  - Done when: no warning")
	if task := list.Tasks[0]; len(list.Tasks) != 1 || !slices.Equal(task.Commands, []string{"make a", "make b"}) || len(task.DoneWhen) != 1 {
		t.Errorf("got %+v", task)
	}
}

func TestAHeadingInAnExampleEndsNoTask(t *testing.T) {
	t.Parallel()
	list := read(t, "### Task 1: A\n**Step 1: Write**\n´´´md\n´´´\n## Usage\n´´´\n´´´\n\n**Step 2: Proofread**\n## Notes\nLater.")
	if goal := list.Tasks[0].Goal; !strings.Contains(goal, "Proofread") || list.Notes != "## Notes\nLater." {
		t.Errorf("the goal is %q, and the notes are %q", goal, list.Notes)
	}
}

func TestLinesAfterALabelStayInTheGoal(t *testing.T) {
	t.Parallel()
	task := read(t, "### Task 1: A\n**Files**: a\n_Design: b_\n**Commit**: feat: c\nMind the gap.").Tasks[0]
	if !strings.Contains(task.Goal, "_Design: b_") || !strings.Contains(task.Goal, "Mind the gap.") || len(task.Files) != 1 || task.CommitPrefix != "feat:" {
		t.Errorf("got %+v", task)
	}
}

func TestACheckThatNeedsItsOwnStepsIsNoCommand(t *testing.T) {
	t.Parallel()
	list := read(t, "- [ ] V1 [VERIFY] It answers\n  - Do: Start the shop.\n  - Verify: ´./ping.sh´")
	if task := list.Tasks[0]; task.Commands != nil || !strings.Contains(strings.Join(task.Criteria, " "), "./ping.sh") || len(list.Warnings) != 1 {
		t.Errorf("got %+v and %v", task, list.Warnings)
	}
}

// Not parallel: it counts the whole process's allocations, which bound the peak.
func TestAListPastALimitIsRefusedInLittleMemory(t *testing.T) {
	var ranges strings.Builder
	for i := range 1000 {
		fmt.Fprintf(&ranges, "- [ ] T%d A (depends on T0-T999)\n", i)
	}
	for want, markdown := range map[string]string{
		"larger than 1 MiB":            strings.Repeat("a", maxBytes+1),
		"50,000 lines":                 strings.Repeat("a\n", maxLines+1),
		"line 2 is longer than 32 KiB": "\n" + strings.Repeat("`a` ", 10_000),
		"5,000 tasks":                  strings.Repeat("- [ ] a\n", maxTasks+1),
		"10,000 paths":                 strings.Repeat("- [ ] a\n  - Files: "+strings.Repeat("{a,b}", 10)+"\n", 1000),
		"names more than":              "## Task 1: A\nFiles: " + strings.Repeat("a,", 1000) + "\n" + strings.Repeat("- [ ] 1.1 B\n", 1000),
		"200,000 dependencies":         ranges.String(),
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := Read(markdown, shop)
		runtime.ReadMemStats(&after)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
		if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 200e6 {
			t.Errorf("%s: allocated %d MB", want, allocated/1e6)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add("# A\n- [ ] T1 [P] Add `a/b.py` (depends on T2)\n  - Verify: `make` passes\n- [ ] T2 B\n\t- Files: /Users/a/shop/c, d (new)\n\n**Checkpoint**: c\n")
	f.Add("### Task 1: A\n**Files:**\n- Create: `a.py:1`\n\n- [ ] **Step 1: B**\n\n```md\n```sh\n```\n```\nRun: `cd ~/a && make`\nExpected: PASS\n---\n> T1 before T2\n")
	f.Fuzz(func(t *testing.T, markdown string) {
		list, err := Read(markdown, shop)
		if err != nil {
			return
		}
		seen := map[string]bool{}
		for _, task := range list.Tasks {
			late := slices.ContainsFunc(task.After, func(id string) bool { return !seen[strings.ToLower(id)] })
			if _, err := scope.New(task.Files, nil); err != nil || late || seen[strings.ToLower(task.ID)] || strings.TrimSpace(task.Goal) == "" {
				t.Errorf("no plan can hold %+v (%v)", task, err)
			}
			seen[strings.ToLower(task.ID)] = true
		}
	})
}
