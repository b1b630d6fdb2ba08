package forge

import (
	"cmp"
	"context"
	"net/url"
	"os"
	"os/exec"
	"strings"

	"github.com/orch/orch/internal/text"
)

// project is a repository on a forge.
type project struct{ host, path string }

func (p project) owner() string {
	owner, _, _ := strings.Cut(p.path, "/")
	return owner
}

// projects returns where the target is, and where branches are pushed to. As for
// gh, GH_REPO overrides the first. They are zero for a remote that has no host.
func (f *Forge) projects(ctx context.Context) (base, fork project) {
	// Where git leads an address to a path on this machine, only the address has a host.
	fetched, _ := f.repo.FetchURL(ctx, f.Remote)
	pushed, _ := f.repo.PushURL(ctx, f.PushRemote)
	base = cmp.Or(namedProject(ctx, os.Getenv("GH_REPO")), projectAt(ctx, fetched), projectAt(ctx, f.remotes[f.Remote]))
	fork = cmp.Or(projectAt(ctx, pushed), projectAt(ctx, f.remotes[f.PushRemote]), base)
	if strings.EqualFold(fork.path, base.path) {
		return base, base
	}
	return base, fork
}

// namedProject reads a URL, or [HOST/]OWNER/NAME.
func namedProject(ctx context.Context, name string) project {
	if p := projectAt(ctx, name); p.host != "" || name == "" {
		return p
	}
	if host, path, _ := strings.Cut(name, "/"); strings.Contains(path, "/") {
		return project{host, path}
	}
	return project{cmp.Or(os.Getenv("GH_HOST"), "github.com"), name}
}

// projectAt returns the zero project for an address that names no host.
func projectAt(ctx context.Context, address string) project {
	if host, path, ok := strings.Cut(address, ":"); ok && !strings.Contains(address, "://") && !strings.Contains(host, "/") {
		address = "ssh://" + host + "/" + path
	}
	u, _ := url.Parse(address) // a path on this machine need not be a URL
	if u == nil || u.Hostname() == "" {
		return project{}
	}
	host := u.Hostname()
	if strings.HasPrefix(u.Scheme, "http") {
		host = u.Host
	} else if strings.Contains(u.Scheme, "ssh") && host != "github.com" {
		host = sshHost(ctx, host)
	}
	if host = strings.ToLower(host); strings.HasSuffix(host, ".github.com") { // such as ssh. and www.
		host = "github.com"
	}
	return project{host, strings.TrimSuffix(strings.Trim(u.Path, "/"), ".git")}
}

var sshHostname = text.Pattern(`(?m)^hostname (\S+)`)

// sshHost returns the host that ssh's configuration makes of name. It connects to nothing.
func sshHost(ctx context.Context, name string) string {
	settings, _ := exec.CommandContext(ctx, "ssh", "-G", "--", name).Output() // without ssh there are no aliases
	if m := sshHostname().FindSubmatch(settings); m != nil {
		return string(m[1])
	}
	return name
}

// Page is the web page that opens a pull request for branch, or "" if the remote has no host.
func (f *Forge) Page(ctx context.Context, branch string) string {
	base, fork := f.projects(ctx)
	switch {
	case base.host == "":
		return ""
	case strings.Contains(base.host, "gitlab"):
		query := url.Values{"merge_request[source_branch]": {branch}, "merge_request[target_branch]": {f.target}}
		return "https://" + base.host + "/" + fork.path + "/-/merge_requests/new?" + query.Encode()
	case base.host == "bitbucket.org":
		return "https://" + base.host + "/" + base.path + "/pull-requests/new?" + url.Values{"source": {branch}, "dest": {f.target}}.Encode()
	case fork != base:
		branch = fork.owner() + ":" + branch
	}
	page := url.URL{Scheme: "https", Host: base.host, Path: base.path + "/compare/" + f.target + "..." + branch}
	return page.String()
}
