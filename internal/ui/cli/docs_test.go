package cli

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"mvdan.cc/sh/v3/syntax"

	"github.com/orch/orch/internal/test/orchtest"
)

// manual returns the README and each page under docs/, by path from the root.
func manual(t *testing.T) map[string]string {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(orchtest.Root(), "docs", "*.md"))
	if err != nil || len(paths) == 0 {
		t.Fatalf("no docs: %v", err)
	}
	pages := map[string]string{}
	for _, path := range append(paths, filepath.Join(orchtest.Root(), "README.md")) {
		content, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		name, _ := filepath.Rel(orchtest.Root(), path)
		pages[name] = string(content)
	}
	return pages
}

func captures(pattern, page string) []string {
	var found []string
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(page, -1) {
		found = append(found, match[1])
	}
	return found
}

func blocks(language, page string) []string {
	return captures("(?ms)^```"+language+"\n(.*?)^```", page)
}

// invocations returns the arguments of each call of orch in a shell script.
func invocations(script string) ([][]string, error) {
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		return nil, err
	}
	var calls [][]string
	for node := range syntax.Preorder(file) {
		if call, ok := node.(*syntax.CallExpr); ok && len(call.Args) > 0 && call.Args[0].Lit() == "orch" {
			args := []string{}
			for _, word := range call.Args[1:] {
				args = append(args, script[word.Pos().Offset():word.End().Offset()])
			}
			calls = append(calls, args)
		}
	}
	return calls, nil
}

// checkScript has the real command tree read each call of orch in a script.
func checkScript(script string) error {
	calls, err := invocations(script)
	for _, args := range calls {
		if err := checkCall(args); err != nil {
			return fmt.Errorf("orch %s: %w", strings.Join(args, " "), err)
		}
	}
	return err
}

func checkCall(args []string) error {
	cmd, rest, err := completeTree().Find(args)
	if err != nil || cmd.DisableFlagParsing {
		return err
	}
	if err := cmd.ParseFlags(rest); err != nil {
		return err
	}
	if operands := cmd.Flags().Args(); cmd.HasSubCommands() && len(operands) > 0 {
		return fmt.Errorf("no command %q", operands[0])
	}
	return cmp.Or(cmd.ValidateArgs(cmd.Flags().Args()), cmd.ValidateFlagGroups())
}

func TestCommandsInTheManualExist(t *testing.T) {
	t.Parallel()
	for name, page := range manual(t) {
		for _, script := range blocks("sh", page) {
			if err := checkScript(script); err != nil {
				t.Errorf("%s: %v", name, err)
			}
		}
		// In prose a command may lack its operands, so only the names count.
		for _, mention := range captures("`orch ([a-z-][^`\n]*)`", page) {
			cmd, rest, err := completeTree().Find(strings.Fields(mention))
			if err != nil || cmd.HasSubCommands() && len(rest) > 0 && !strings.HasPrefix(rest[0], "-") {
				t.Errorf("%s: there is no `orch %s`", name, mention)
				continue
			}
			for _, flag := range captures(`(?:^| )--([a-z-]+)`, mention) {
				if cmd.Flags().Lookup(flag) == nil {
					t.Errorf("%s: `%s` has no --%s", name, cmd.CommandPath(), flag)
				}
			}
		}
	}
}

func TestPlansInTheManualLoad(t *testing.T) {
	t.Parallel()
	othersFiles := regexp.MustCompile(`\A# (\.github/|\.pre-commit|lefthook)`)
	for name, page := range manual(t) {
		for i, source := range slices.DeleteFunc(blocks("yaml", page), othersFiles.MatchString) {
			t.Run(fmt.Sprint(name, "#", i+1), func(t *testing.T) {
				t.Parallel()
				files := orchtest.Files{"orch.yaml": source, "pkg/a/a.go": "package a\n"}
				if !regexp.MustCompile(`(?m)^workers:`).MatchString(source) {
					files[".orch/config.yaml"] = source
					files["orch.yaml"] = "workers: [{id: a, run: touch a, allowed_artifacts: a}]\n"
				}
				orchtest.NewRepo(t, files).Orch(0, "phase", "run", "--dry-run")
			})
		}
	}
}

// The compiler checks the examples of package phases, and so the manual's copies of them.
func TestGoInTheManualIsFromTheExamples(t *testing.T) {
	t.Parallel()
	examples, err := os.ReadFile(filepath.Join(orchtest.Root(), "phases", "example_test.go"))
	if err != nil {
		t.Fatal(err)
	}
	unindented := strings.NewReplacer("\t", "").Replace
	for name, page := range manual(t) {
		for _, code := range blocks("go", page) {
			if !strings.Contains(unindented(string(examples)), unindented(code)) {
				t.Errorf("%s shows code that phases/example_test.go does not have:\n%s", name, code)
			}
		}
	}
}

func TestLinksInTheManualResolve(t *testing.T) {
	t.Parallel()
	pages := manual(t)
	for name, page := range pages {
		for _, link := range captures(`\]\(([^):]+)\)`, page) {
			path, anchor, _ := strings.Cut(link, "#")
			if path = filepath.Join(filepath.Dir(name), path); link[0] == '#' {
				path = name
			}
			if _, err := os.Stat(filepath.Join(orchtest.Root(), path)); err != nil {
				t.Errorf("%s links to %s, which does not exist", name, link)
			} else if anchor != "" && !slices.Contains(anchors(pages[path]), anchor) {
				t.Errorf("%s links to %s, which has no such heading", name, link)
			}
		}
		if !strings.Contains(pages["README.md"], "]("+name+")") && name != "README.md" {
			t.Errorf("the README does not list %s", name)
		}
	}
}

func anchors(page string) []string {
	headings := captures(`(?m)^#+ (.*)$`, page)
	for i, heading := range headings {
		headings[i] = strings.ReplaceAll(regexp.MustCompile(`[^\w -]`).ReplaceAllString(strings.ToLower(heading), ""), " ", "-")
	}
	return headings
}
