package git

import (
	"context"
	"strings"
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
	args := []string{"commit-tree", c.Tree}
	for _, parent := range c.Parents {
		args = append(args, "-p", parent)
	}
	if c.Sign {
		args = append(args, "-S")
	}
	return r.Git(args...).Stdin(strings.NewReader(c.Message)).Line(ctx)
}
