package merge

import (
	"context"
	"io"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/orch/orch/internal/proc"
)

// mergirafTimeout is a backstop: mergiraf gives up by itself after ten seconds.
const mergirafTimeout = time.Minute

func hasMergiraf() bool {
	_, err := exec.LookPath("mergiraf")
	return err == nil
}

// runMergiraf reports false if mergiraf leaves a conflict, or fails in any way.
func runMergiraf(ctx context.Context, file *conflictedFile) (merged string, ok bool, err error) {
	dir, err := os.MkdirTemp("", "orch-mergiraf-")
	if err != nil {
		return "", false, err
	}
	defer os.RemoveAll(dir)
	for name, content := range map[string]string{"base": file.base, "ours": file.ours.Text, "theirs": file.theirs.Text} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			return "", false, err
		}
	}
	limited, cancel := context.WithTimeout(ctx, mergirafTimeout)
	defer cancel()
	var out strings.Builder
	code, failure := proc.Run(limited, proc.Command{
		Args: []string{"mergiraf", "merge", "base", "ours", "theirs", "--path-name=" + path.Base(file.Path)},
		Dir:  dir, Env: os.Environ(), Stdout: &out, Stderr: io.Discard,
	})
	return out.String(), failure == nil && code == 0, ctx.Err()
}
