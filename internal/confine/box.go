package confine

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/orch/orch/internal/fspath"
	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/proc"
)

// Box says what the processes of one job may write, and holds them to it. The
// zero value holds them to nothing.
type Box struct {
	sandbox   Sandbox
	policy    policy
	gitDir    string // the one that all worktrees share
	ownGitDir string
	shared    []string // the checkouts, the pool and git's files
	temp      string   // stands in for a temporary directory that can take no new entry
}

// Place is where a job runs.
type Place struct {
	Repo   *git.Repo
	Config git.Config
	Dir    string   // the worktree, whose parent is the pool
	Env    []string // the job's, which says where tools keep their caches
	// Writable lists more paths. Each is absolute, starts with ~/, or starts at
	// the checkout. One that is missing is made, as a directory.
	Writable []string
}

// Box returns the box for a job. The repository and the home directory are
// read-only in it, but for the worktree, what a commit writes, and tools' caches.
func (s Sandbox) Box(at Place) (Box, error) {
	ownGitDir, err := linkTarget(filepath.Join(at.Dir, ".git"), "gitdir: ")
	if err != nil {
		return Box{}, fmt.Errorf("find the worktree's git directory: %w", err)
	}
	b := Box{sandbox: s, policy: policy{}, gitDir: fspath.Physical(at.Repo.CommonDir), ownGitDir: ownGitDir}
	b.policy.set(false, sharedPaths(at)...)
	b.shared = slices.Collect(maps.Keys(b.policy))
	if home := os.Getenv("HOME"); home != "/" { // which is what a user without a home gets
		b.policy.set(false, home)
	}
	temp := cmp.Or(proc.Getenv(at.Env, "TMPDIR"), "/tmp")
	b.policy.set(true, temp)
	b.policy.set(true, caches(at.Env)...)
	b.policy.set(false, b.shared...)
	b.policy.set(true, at.Dir, ownGitDir)
	b.policy.set(true, commitPaths(at)...)
	if s.holdsTags(at.Repo, at.Config) {
		b.policy.set(false, filepath.Join(at.Repo.CommonDir, "refs", "tags"))
	}
	for _, listed := range at.Writable {
		path := expand(listed, os.Getenv("HOME"), at.Repo.Dir())
		if err := makeIfMissing(path); err != nil {
			return Box{}, fmt.Errorf("make %s, which `writable` lists: %w", listed, err)
		}
		b.policy.open(fspath.Physical(path))
	}
	if filepath.IsAbs(temp) && b.takesNoEntry(fspath.Physical(temp)) {
		b.temp = filepath.Join(temp, fmt.Sprintf("orch-tmp-%d", os.Getuid()))
		if err := os.MkdirAll(b.temp, 0o700); err != nil {
			return Box{}, err
		}
	}
	return b, nil
}

// holdsTags reports whether tags can be read-only. A hook may stash, which makes
// a file beside them.
func (s Sandbox) holdsTags(repo *git.Repo, config git.Config) bool {
	hooks := expand(cmp.Or(config["core.hookspath"], filepath.Join(repo.CommonDir, "hooks")), os.Getenv("HOME"), repo.Dir())
	return !s.allowsOnly || !fspath.Exists(filepath.Join(hooks, "pre-commit"))
}

// sharedPaths lists what the job shares with the user and with other jobs.
func sharedPaths(at Place) []string {
	common, pool := at.Repo.CommonDir, filepath.Dir(at.Dir)
	paths := []string{common, at.Repo.Top, pool, filepath.Join(common, "hooks"), filepath.Join(common, "config"), at.Config["core.hookspath"]}
	if filepath.Base(common) == ".git" {
		paths = append(paths, filepath.Dir(common))
	}
	if dir := os.Getenv("XDG_CONFIG_HOME"); dir != "" {
		paths = append(paths, filepath.Join(dir, "git"))
	}
	paths = append(paths, os.Getenv("GIT_CONFIG_GLOBAL"))
	others, _ := os.ReadDir(filepath.Join(common, "worktrees"))
	for _, other := range others {
		link, err := linkTarget(filepath.Join(common, "worktrees", other.Name(), "gitdir"), "")
		if err == nil && !fspath.Holds(pool, link) {
			paths = append(paths, filepath.Dir(link))
		}
	}
	// That is how git's settings say "none".
	return slices.DeleteFunc(paths, func(path string) bool { return path == os.DevNull })
}

// commitPaths lists what `git commit` writes outside its worktree, and makes
// the directories that it would.
func commitPaths(at Place) []string {
	var paths []string
	for name, needed := range map[string]bool{
		"objects": true, "refs": true, "logs": true, "reftable": false,
		"lfs":      at.Config["filter.lfs.clean"] != "",
		"rr-cache": at.Config.Bool("rerere.enabled"),
	} {
		path := filepath.Join(at.Repo.CommonDir, name)
		if needed {
			_ = makeIfMissing(path) // git will say so, should it matter
		}
		paths = append(paths, path)
	}
	if at.Config.Signs() && at.Config["gpg.format"] != "ssh" {
		paths = append(paths, locate("$GNUPGHOME", at.Env))
	}
	return paths
}

// linkTarget reads one of the files by which a worktree and its git directory
// point at each other.
func linkTarget(file, prefix string) (string, error) {
	data, err := os.ReadFile(file)
	target := strings.TrimPrefix(strings.TrimSuffix(string(data), "\n"), prefix)
	if !filepath.IsAbs(target) {
		target = filepath.Join(filepath.Dir(file), target)
	}
	return target, err
}

// expand makes path absolute.
func expand(path, home, dir string) string {
	switch {
	case fspath.Holds("~", path):
		return filepath.Join(home, path[1:])
	case filepath.IsAbs(path):
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

func makeIfMissing(dir string) error {
	if fspath.Exists(dir) {
		return nil
	}
	return os.MkdirAll(dir, 0o777)
}

// Sandbox is what holds the box's processes.
func (b Box) Sandbox() Sandbox { return b.sandbox }

// With returns a box in which paths, too, may be written.
func (b Box) With(paths ...string) Box { return b.changed(true, paths) }

// Without returns a box in which paths, too, are read-only.
func (b Box) Without(paths ...string) Box { return b.changed(false, paths) }

func (b Box) changed(writable bool, paths []string) Box {
	own := policy{}
	maps.Copy(own, b.policy)
	own.set(writable, paths...)
	b.policy = own
	return b
}

// Writable lists the directories that the box makes writable by name.
func (b Box) Writable() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(b.policy)), func(path string) bool {
		info, err := os.Stat(path)
		isDir := err == nil && info.IsDir()
		return !b.policy[path] || !isDir
	})
}

// ExposedBy reports whether a sandbox that leaves dirs wholly writable would leave
// open what the box protects. Tags do not count: a [RefGuard] holds those too.
func (b Box) ExposedBy(dirs []string) bool {
	rest := maps.Clone(b.policy)
	delete(rest, filepath.Join(b.gitDir, "refs", "tags"))
	return slices.ContainsFunc(dirs, func(dir string) bool { return rest.protectsWithin(fspath.Physical(dir)) })
}

// GitPath names a file in the worktree's own git directory.
func (b Box) GitPath(name string) string { return filepath.Join(b.ownGitDir, name) }

// Start is cmd.Start, inside the box.
func (b Box) Start(cmd *exec.Cmd) error {
	if b.sandbox.start == nil {
		return cmd.Start()
	}
	if b.temp != "" {
		cmd.Env = append(cmd.Environ(), "TMPDIR="+b.temp)
	}
	return b.sandbox.start(b, cmd)
}

func (b Box) takesNoEntry(dir string) bool {
	return b.sandbox.allowsOnly && b.policy.protectsWithin(dir)
}
