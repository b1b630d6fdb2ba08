package main

import (
	"bufio"
	_ "embed"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// lanes is how many builders work at once, on every side.
const lanes = 3

var (
	//go:embed usual.sh
	usualScript string
	//go:embed expert.sh
	expertScript string
	//go:embed merge.sh
	mergeScript string
)

// project is a seeded repository and the work to be done in it.
type project struct {
	*bench
	root, repo string
	size       int
	base       string
	want       string // the tree that every side must end with
	experts    []string
}

func (b *bench) newProject(size int) *project {
	p := &project{bench: b, size: size}
	var err error
	p.root, err = os.MkdirTemp(b.dir, "project")
	b.fail(err)
	p.repo = filepath.Join(p.root, "repo")
	b.exec(p.root, nil, nil, "git", "init", "--quiet", "--initial-branch=main", p.repo)
	stream, w := io.Pipe()
	defer stream.Close()
	go func() { _ = w.CloseWithError(p.writeHistory(w)) }()
	b.exec(p.repo, nil, stream, "git", "fast-import", "--quiet")
	p.base = p.git("rev-parse", "main")
	p.git("reset", "--quiet", "--hard")
	p.settle(p.repo)
	return p
}

// path puts 50 files in a directory, and 20 directories in the one above.
func path(file int) string {
	return fmt.Sprintf("module%02d/package%02d/file%02d.txt", file/1000, file/50%20, file%50)
}

// writeHistory writes one commit of files of about a kilobyte, for git fast-import.
func (p *project) writeHistory(to io.Writer) error {
	w, random := bufio.NewWriter(to), rand.New(rand.NewPCG(7, uint64(p.size)))
	fmt.Fprint(w, "commit refs/heads/main\ncommitter Bench <bench@example.com> 1700000000 +0000\ndata 6\nStart\n")
	for file := range p.size {
		fmt.Fprintf(w, "M 100644 inline %s\ndata <<END\n", path(file))
		for range 10 + random.IntN(40) {
			fmt.Fprintf(w, "value%d := compute(%d, %d)\n", random.IntN(100), random.IntN(1e6), random.IntN(1e6))
		}
		fmt.Fprint(w, "END\n")
	}
	return w.Flush()
}

func (p *project) git(args ...string) string {
	out, _ := p.exec(p.repo, nil, nil, append([]string{"git"}, args...)...)
	return out
}

// settle spares plain git the cost of an index that is as new as its files.
func (p *project) settle(dirs ...string) {
	time.Sleep(1100 * time.Millisecond)
	for _, dir := range dirs {
		p.git("-C", dir, "update-index", "--refresh", "--force-write-index")
	}
}

// assign gives each of n workers a file to change, spread over the repository,
// and works out the resulting tree without any side's help.
func (p *project) assign(n int) {
	p.reset()
	var plan, all strings.Builder
	var lane [lanes]strings.Builder
	fmt.Fprintf(&plan, "budgets: {max_builders: %d}\nworkers:\n", lanes)
	for i := range n {
		worker, file := fmt.Sprint("w", i), path(i*p.size/n)
		fmt.Fprintf(&plan, "  - {id: %s, run: echo %[1]s >> %s, allowed_artifacts: %[2]s}\n", worker, file)
		fmt.Fprintln(io.MultiWriter(&all, &lane[i%lanes]), worker, file)
		content, err := os.ReadFile(filepath.Join(p.repo, file))
		p.fail(err)
		p.write(filepath.Join(p.repo, file), string(content)+worker+"\n")
	}
	p.write(p.root+"/plan.yaml", plan.String())
	p.write(p.root+"/tasks", all.String())
	for i := range lane {
		p.write(fmt.Sprint(p.root, "/tasks.", i), lane[i].String())
	}
	p.git("add", "--update")
	p.want = p.git("write-tree")
}

// reset takes back all that a side did, down to its objects, so that the next
// finds none of its work done. Worktrees that are meant to be reused stay.
func (p *project) reset() {
	for _, dir := range p.experts {
		p.git("-C", dir, "checkout", "--quiet", "--detach", p.base)
	}
	p.git("reset", "--quiet", "--hard", p.base)
	deletes := strings.Replace(p.git("for-each-ref", "--format=delete %(refname)")+"\n", "delete refs/heads/main\n", "", 1)
	p.exec(p.repo, nil, strings.NewReader(deletes), "git", "update-ref", "--stdin")
	p.git("reflog", "expire", "--expire=now", "--all")
	p.git("prune")
	p.fail(os.RemoveAll(p.repo + "/.git/orch"))
	p.fail(os.RemoveAll(p.repo + "/.orch"))
}

// time runs one side from the start, and checks where it ends.
func (p *project) time(env []string, args ...string) timing {
	p.reset()
	syscall.Sync()
	env = append(env, "BASE="+p.base, "WORK="+p.root, "TASKS="+p.root+"/tasks")
	_, t := p.exec(p.repo, env, nil, args...)
	if tree, dirt := p.git("rev-parse", "main^{tree}"), p.git("status", "--porcelain"); tree != p.want || dirt != "" {
		p.fail(fmt.Errorf("%s ended with tree %s, not %s, or with changes in the checkout:\n%s", args[0], tree, p.want, dirt))
	}
	return t
}

func (p *project) named(name string, run func() timing) side {
	return side{fmt.Sprintf("%d files, %s", p.size, name), run}
}

// pool is the variable that gives orch the pool of worktrees of that name.
func (p *project) pool(name string) string { return "XDG_STATE_HOME=" + filepath.Join(p.root, name) }

func (p *project) runOrch(env ...string) timing {
	return p.time(env, p.orch, "phase", "run", "-f", p.root+"/plan.yaml")
}

// fillPool leaves a worktree for each lane in the warm pool, by running workers
// that wait for each other.
func (p *project) fillPool() {
	p.write(p.root+"/arrived", "")
	plan := []byte("workers:\n")
	for lane := range lanes {
		wait := fmt.Sprintf("echo >>'%s/arrived'; until [ $(wc -l <'%[1]s/arrived') = %d ]; do sleep 0.1; done; echo >lane%d", p.root, lanes, lane)
		plan = fmt.Appendf(plan, "  - {id: lane%d, run: %q, allowed_artifacts: lane%[1]d}\n", lane, wait)
	}
	p.write(p.root+"/fill.yaml", string(plan))
	p.reset()
	p.exec(p.repo, []string{p.pool("warm")}, nil, p.orch, "phase", "run", "-f", p.root+"/fill.yaml", "--jobs", fmt.Sprint(lanes))
}

// warmOrch finds a worktree for each lane, after [project.fillPool].
func (p *project) warmOrch() side {
	return p.named("orch, warm", func() timing { return p.runOrch(p.pool("warm")) })
}

// tokenOrch is warmOrch with a secret to look for in all work.
func (p *project) tokenOrch() side {
	return p.named("orch, token", func() timing { return p.runOrch(p.pool("warm"), "BENCH_TOKEN=made-up-Zq81xWv70pLm") })
}

// againOrch finds the worktrees that coldOrch has just made, which may be fewer.
func (p *project) againOrch() side {
	return p.named("orch, again", func() timing { return p.runOrch(p.pool("cold")) })
}

// coldOrch has to make its worktrees.
func (p *project) coldOrch() side {
	return p.named("orch, cold", func() timing {
		// Moved, not removed: ext4 can be slow to make files just after deleting many.
		if err := os.Rename(p.root+"/cold", fmt.Sprint(p.root, "/cold", time.Now().UnixNano())); !os.IsNotExist(err) {
			p.fail(err)
		}
		p.git("worktree", "prune")
		return p.runOrch(p.pool("cold"))
	})
}

func (p *project) usualScript(tool string) side {
	return p.named("usual script, "+tool, func() timing { return p.time(nil, "sh", "-c", usualScript+mergeScript, "sh", tool) })
}

func (p *project) expertScript() side {
	for lane := range lanes {
		dir := fmt.Sprint(p.root, "/expert", lane)
		p.git("worktree", "add", "--quiet", "--detach", dir, p.base)
		p.experts = append(p.experts, dir)
	}
	p.settle(p.experts...)
	return p.named("expert script", func() timing { return p.time(nil, "sh", "-c", expertScript+mergeScript) })
}

// pooled counts the worktrees that orch has left on disk.
func (p *project) pooled() int {
	links, err := filepath.Glob(p.root + "/warm/orch/*/*/.git")
	p.fail(err)
	return len(links)
}
