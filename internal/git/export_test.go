package git

// Git lets tests hold the verbs against any git command.
func (r *Repo) Git(args ...string) *Command { return r.command("", args) }

// Env adds KEY=VALUE pairs to the command's environment.
func (c *Command) Env(pairs ...string) *Command {
	c.repo = c.repo.With(pairs...)
	return c
}
