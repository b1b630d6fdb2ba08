package cli

import (
	"cmp"
	"flag"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/orch/orch/internal/test/orchtest"
)

var update = flag.Bool("update", false, "write docs/commands.md")

func TestMain(m *testing.M) { orchtest.Main(m) }

// completeTree is the root command with what cobra adds when it runs.
func completeTree() *cobra.Command {
	root := NewCommand()
	root.InitDefaultVersionFlag()
	return root
}

// commands yields every command that --help lists, parents first.
func commands() iter.Seq[*cobra.Command] {
	return func(yield func(*cobra.Command) bool) {
		var walk func(*cobra.Command) bool
		walk = func(cmd *cobra.Command) bool {
			more := yield(cmd)
			for _, sub := range cmd.Commands() {
				more = more && (sub.Hidden || walk(sub))
			}
			return more
		}
		walk(completeTree())
	}
}

func TestEveryCommandHasAnExampleThatParses(t *testing.T) {
	t.Parallel()
	for cmd := range commands() {
		if !strings.Contains(cmd.Example, cmd.CommandPath()) {
			t.Errorf("%s: its help has no example of it", cmd.CommandPath())
		}
		if err := checkScript(cmd.Example); err != nil {
			t.Errorf("%s: %v", cmd.CommandPath(), err)
		}
	}
}

func TestCommandReferenceIsCurrent(t *testing.T) {
	t.Parallel()
	var page strings.Builder
	page.WriteString("# Commands\n\nThis page is what `--help` says; `make docs` writes it. Every command also takes `--verbose`, which prints each git command.\n")
	for cmd := range commands() {
		// A command that only groups others has no flag of its own.
		if !cmd.HasParent() || cmd.HasAvailableSubCommands() && !cmd.HasAvailableLocalFlags() {
			continue
		}
		fmt.Fprintf(&page, "\n## %s\n\n%s\n\n```text\n%s\n", cmd.CommandPath(), strings.TrimSpace(cmp.Or(cmd.Long, cmd.Short+".")), cmd.UseLine())
		if flags := cmd.NonInheritedFlags().FlagUsagesWrapped(116); flags != "" {
			fmt.Fprintf(&page, "\n%s", flags)
		}
		fmt.Fprintf(&page, "\nExamples:\n%s\n```\n", cmd.Example)
	}

	path := filepath.Join(orchtest.Root(), "docs", "commands.md")
	if *update {
		if err := os.WriteFile(path, []byte(page.String()), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if stored, err := os.ReadFile(path); err != nil || string(stored) != page.String() {
		t.Errorf("docs/commands.md is out of date: run `make docs` (%v)", err)
	}
}
