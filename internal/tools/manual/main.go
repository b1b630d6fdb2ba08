// Command manual writes the man pages and shell completions of orch's programs
// into the directory that it is given. It is a program of its own so that orch
// need not link a Markdown parser.
package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"

	"github.com/orch/orch/internal/job/remote/temporal"
	"github.com/orch/orch/internal/ui/cli"
)

func main() {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "usage: manual DIR")
		os.Exit(2)
	}
	if err := errors.Join(write(cli.NewCommand(), os.Args[1]), write(temporal.NewCommand(), os.Args[1])); err != nil {
		fmt.Fprintln(os.Stderr, "manual:", err)
		os.Exit(1)
	}
}

func write(root *cobra.Command, dir string) error {
	in := func(parts ...string) string { return filepath.Join(append([]string{dir}, parts...)...) }
	for _, sub := range []string{"man1", "bash", "zsh", "fish"} {
		if err := os.MkdirAll(in(sub), 0o755); err != nil {
			return err
		}
	}
	root.DisableAutoGenTag = true
	root.InitDefaultVersionFlag()
	name := root.Name()
	return errors.Join(
		doc.GenManTree(root, &doc.GenManHeader{Section: "1", Source: "orch", Manual: "orch manual"}, in("man1")),
		root.GenBashCompletionFileV2(in("bash", name), true),
		root.GenZshCompletionFile(in("zsh", "_"+name)),
		root.GenFishCompletionFile(in("fish", name+".fish"), true),
	)
}
