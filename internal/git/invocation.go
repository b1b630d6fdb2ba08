package git

import "context"

// Invocation spells the command out, for a caller that must supervise it
// because it runs the repository's hooks.
func (c *Command) Invocation() (args []string, dir string, env []string) {
	_, cmd := c.build(context.Background())
	return cmd.Args, cmd.Dir, cmd.Env
}
