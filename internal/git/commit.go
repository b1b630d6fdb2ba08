package git

import (
	"context"
	"os/exec"
	"slices"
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

// RecentSubjects returns the subjects of the latest commits that tip holds, which
// show the repository's style. It leaves out merges.
func (r *Repo) RecentSubjects(ctx context.Context, tip string) ([]string, error) {
	return r.recent(ctx, tip, "%s")
}

// SignOff returns the committer's Signed-off-by line, with its newline, if most of
// the latest commits that tip holds have one. If they do not, it returns "".
func (r *Repo) SignOff(ctx context.Context, tip string) (string, error) {
	keys, err := r.recent(ctx, tip, ">%(trailers:key=Signed-off-by,keyonly,separator=%x20)")
	if err != nil {
		return "", err
	}
	unsigned := slices.DeleteFunc(slices.Clone(keys), func(line string) bool { return line != ">" })
	if 2*len(unsigned) >= len(keys) {
		return "", nil
	}
	committer, err := r.Committer(ctx)
	return "Signed-off-by: " + committer + "\n", err
}

func (r *Repo) recent(ctx context.Context, tip, format string) ([]string, error) {
	// Not a [Walk], whose order takes all of the history to work out.
	return r.command("list the latest commits", words("rev-list", "--no-merges", "--max-count=10", "--no-commit-header", "--encoding=UTF-8", "--format="+format, tip, "--")).lines(ctx)
}

// Committer is the "Name <address>" under which r commits.
func (r *Repo) Committer(ctx context.Context) (string, error) {
	ident, err := r.command("find the committer", words("var", "GIT_COMMITTER_IDENT")).Line(ctx)
	return ident[:strings.LastIndexByte(ident, '>')+1], err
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
