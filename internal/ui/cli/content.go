package cli

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/orch/orch/content"
	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/text"
)

func newContentCommand() *cobra.Command {
	return group(&cobra.Command{
		Use:   "content",
		Short: "Print the built-in contract, templates, roles, workflows, presets and schemas",
		Long: `These files drive orch. A file of the same name under ` + content.OverrideDir + `/ replaces a
template, role, workflow or preset for that repository.`,
		Example: "  orch content list\n  orch content show roles/builder.md",
	}, newContentListCommand(), newContentShowCommand(), newContentExportCommand())
}

func newContentListCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "list",
		Short:   "List the files, and mark those that this repository overrides",
		Example: "  orch content list",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			root := checkoutRoot(cmd)
			own := ownContent(root)
			for _, name := range contentNames(root) {
				if slices.Contains(own, name) {
					name += "  (from " + content.OverrideDir + ")"
				}
				fmt.Fprintln(cmd.OutOrStdout(), text.Line(name))
			}
			return nil
		},
	}
}

func newContentShowCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "show NAME",
		Short:             "Print one file, as a run in this repository would read it",
		Example:           "  orch content show schemas/plan.schema.json\n  orch content show builder",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: completeContent,
		RunE: func(cmd *cobra.Command, args []string) error {
			root := checkoutRoot(cmd)
			name, err := findContent(args[0], contentNames(root))
			if err != nil {
				return err
			}
			data, err := content.Read(root, name)
			if err != nil {
				return err
			}
			_, err = cmd.OutOrStdout().Write(data)
			return err
		},
	}
}

func newContentExportCommand() *cobra.Command {
	var force bool
	cmd := &cobra.Command{
		Use:     "export DIR [NAME...]",
		Short:   "Write the built-in files, or the named ones, into a directory",
		Example: "  orch content export /tmp/orch-content\n  orch content export .orch/content roles/builder.md",
		Args:    cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			dir, names := args[0], args[1:]
			for i := range names {
				if names[i], err = findContent(names[i], content.Names()); err != nil {
					return err
				}
			}
			if len(names) == 0 {
				names = content.Names()
			}
			if edited, err := exportContent([]string{dir}, names, force); err != nil {
				return err
			} else if edited != "" {
				return fmt.Errorf("%s exists and differs: pass --force to replace it", edited)
			}
			return say(cmd, "Wrote %s to %s.", text.Count(len(names), "file"), dir)
		},
	}
	cmd.Flags().BoolVar(&force, "force", false, "replace files that differ")
	return cmd
}

// exportContent writes built-in files into each of dirs. It writes none if one
// would replace a file that someone has edited, and then returns that file.
func exportContent(dirs, names []string, force bool) (edited string, err error) {
	files := map[string][]byte{}
	for _, dir := range dirs {
		for _, name := range names {
			file := filepath.Join(dir, name)
			if files[file], err = content.Read("", name); err != nil {
				return "", err
			}
			if present, err := os.ReadFile(file); err == nil && !force && !bytes.Equal(present, files[file]) {
				return file, nil
			}
		}
	}
	for file, data := range files {
		err = errors.Join(err, os.MkdirAll(filepath.Dir(file), 0o755), os.WriteFile(file, data, 0o644))
	}
	return "", err
}

// checkoutRoot is empty outside a checkout.
func checkoutRoot(cmd *cobra.Command) string {
	if repo, err := git.Open(cmd.Context(), "."); err == nil {
		return repo.Top
	}
	return ""
}

func ownContent(root string) (names []string) {
	if root == "" {
		return nil
	}
	_ = fs.WalkDir(os.DirFS(filepath.Join(root, content.OverrideDir)), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && content.Overridable(name) {
			names = append(names, name)
		}
		return nil // most repositories have no such directory
	})
	return names
}

func contentNames(root string) []string {
	return slices.Compact(slices.Sorted(slices.Values(append(content.Names(), ownContent(root)...))))
}

func completeContent(cmd *cobra.Command, _ []string, _ string) ([]string, cobra.ShellCompDirective) {
	return contentNames(checkoutRoot(cmd)), cobra.ShellCompDirectiveNoFileComp
}

// findContent lets a name go without its directory and extension, if only one file fits.
func findContent(typed string, names []string) (string, error) {
	typed = strings.TrimPrefix(typed, "content/")
	fits := slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		bare, _, _ := strings.Cut(name, ".")
		return !slices.Contains([]string{name, bare, path.Base(name), path.Base(bare)}, typed)
	})
	switch len(fits) {
	case 0:
		return plan.Choose(typed, names)
	case 1:
		return fits[0], nil
	}
	return "", fmt.Errorf("%q could be %s: give the whole name", typed, strings.Join(fits, " or "))
}
