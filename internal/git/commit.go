package git

import (
	"context"
	"os/exec"
	"strings"
	"time"

	"github.com/orch/orch/internal/proc"
)

// NewCommit describes a commit to write.
type NewCommit struct {
	Tree    string
	Parents []string
	Message string
	Sign    bool // commit-tree ignores commit.gpgSign; see [Config.Signs]
}

// CommitTree writes a commit object and returns its id. It moves no ref and
// runs no hook.
func (r *Repo) CommitTree(ctx context.Context, c NewCommit) (string, error) {
	return r.command("write a commit", words("commit-tree", c.Tree), each("-p", c.Parents), when(c.Sign, "-S")).Stdin(strings.NewReader(c.Message)).Line(ctx)
}

// AddTrailers returns message with those of the "Key: value" trailers that it lacks.
func (r *Repo) AddTrailers(ctx context.Context, message string, trailers ...string) (string, error) {
	return r.command("add trailers", words("interpret-trailers", "--no-divider", "--if-exists=addIfDifferent", "--if-missing=add"),
		each("--trailer=", trailers)).Stdin(strings.NewReader(message)).Line(ctx)
}

// CommitIndex has git commit make a commit of the index, through the
// repository's hooks, and ends what those leave running. If a hook refuses, the
// [Error] has the exit code 1 and the end of all that was printed.
// start is as in [proc.Command].
func (r *Repo) CommitIndex(ctx context.Context, message string, start func(*exec.Cmd) error) error {
	c := r.command("", words("commit", "--quiet", "--allow-empty", "--allow-empty-message", "--cleanup=whitespace", "--file=-"))
	defer c.trace(time.Now())
	ctx, cmd := c.build(ctx)
	tail := proc.NewTail(16 << 10)
	code, err := proc.Run(ctx, proc.Command{Args: cmd.Args, Dir: cmd.Dir, Env: cmd.Env, Stdin: strings.NewReader(message), Stdout: tail, Stderr: tail, Start: start})
	if err == nil && code != 0 {
		return &Error{Subcommand: "commit", ExitCode: code, Stderr: strings.TrimSpace(tail.String())}
	}
	return err
}
