package cli

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/orch/orch/content"
	"github.com/orch/orch/internal/git"
)

// installSkill writes the skill file to each place where agents look for a
// repository's skills, or to none if one of them holds another text.
func installSkill(cmd *cobra.Command, force bool) error {
	const name = "skills/orch/SKILL.md"
	repo, err := git.Open(cmd.Context(), ".")
	if err != nil {
		return err
	}
	if repo.Top == "" {
		return errors.New("this repository has no work tree here: change into one of its checkouts")
	}
	skill, err := content.Read("", name)
	if err != nil {
		return err
	}
	places := []string{".agents/" + name, ".claude/" + name}
	for _, place := range places {
		if old, err := os.ReadFile(filepath.Join(repo.Top, place)); err == nil && !force && !bytes.Equal(old, skill) {
			return fmt.Errorf("%s differs from this version's: pass --force to replace it", place)
		}
	}
	for _, place := range places {
		path := filepath.Join(repo.Top, place)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(path, skill, 0o644); err != nil {
			return err
		}
		fmt.Fprintf(cmd.OutOrStdout(), "Wrote %s.\n", place)
	}
	_, err = fmt.Fprintln(cmd.OutOrStdout(), "Next: give your agent the tools, as with `claude mcp add orch -- orch mcp`.")
	return err
}
