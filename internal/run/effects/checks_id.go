package effects

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/text"
	"github.com/orch/orch/worktree"
)

// checksID is the same wherever commands check a tree alike. It covers them and
// more, p's settings for a check, the files that are copied in, PATH, and the
// variables that the commands name. The rest of the environment differs from one
// terminal to the next, and is left out.
func (w *world) checksID(ctx context.Context, p *plan.Plan, commands []string, more ...any) (string, error) {
	sum := sha256.New()
	variables := namedVariables(slices.Concat(commands, p.Worktrees.Setup))
	settings := []any{commands, more, p.Worktrees, p.Sandbox, p.Writable, p.Remote, variables}
	if err := json.NewEncoder(sum).Encode(settings); err != nil {
		return "", err
	}
	copies, err := worktree.ListCopies(ctx, w.Repo, p.Worktrees.Copy)
	if err != nil {
		return "", err
	}
	for _, name := range copies {
		if err := writeFiles(sum, w.Repo.Top, name); err != nil {
			return "", fmt.Errorf("read what worktrees.copy names: %w", err)
		}
	}
	return fmt.Sprintf("%x", sum.Sum(nil)[:12]), nil
}

// variable matches $NAME, and ${NAME} with whatever else the braces hold.
var variable = text.Pattern(`\$(?:\{[#!]?)?([A-Za-z_]\w*)`)

// namedVariables returns PATH, and the variables that commands name.
func namedVariables(commands []string) map[string]string {
	variables := map[string]string{"PATH": os.Getenv("PATH")}
	for _, match := range variable().FindAllStringSubmatch(strings.Join(commands, "\n"), -1) {
		variables[match[1]] = os.Getenv(match[1])
	}
	delete(variables, "PWD") // a check has its own
	return variables
}

// writeFiles writes the path and the content of name, and of all that is under it.
func writeFiles(out io.Writer, root, name string) error {
	return filepath.WalkDir(filepath.Join(root, name), func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		link, _ := os.Readlink(path) // "" for all but links
		fmt.Fprintf(out, "\x00%s\x00%s\x00", path[len(root):], link)
		if !entry.Type().IsRegular() {
			return nil
		}
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer file.Close()
		_, err = io.Copy(out, file)
		return err
	})
}
