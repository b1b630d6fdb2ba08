package git

import "context"

// Init makes a repository with no hooks in r's directory.
func (r *Repo) Init(ctx context.Context, branch string) error {
	return r.command("make a repository", words("init", "--quiet", "--initial-branch="+branch, "--template=")).Run(ctx)
}

// Ignores reports whether git ignores a path of the work tree.
func (r *Repo) Ignores(ctx context.Context, path string) (bool, error) {
	return r.command("read what is ignored", words("check-ignore", "--quiet", "--", path)).test(ctx)
}
