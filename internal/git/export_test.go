package git

// Git lets tests hold the verbs against any git command.
func (r *Repo) Git(args ...string) *Command { return r.command("", args) }
