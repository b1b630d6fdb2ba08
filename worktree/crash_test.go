package worktree_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/orch/orch/internal/proc"
	"github.com/orch/orch/worktree"
)

// playHolder is a process that uses the pool until it is killed. It prints the
// name of each save ref once there is work that the ref must come to hold.
func playHolder(root string) {
	ctx := context.Background()
	must := func(err error) {
		if err != nil {
			fmt.Println("failed:", err)
			os.Exit(1)
		}
	}
	alive, err := proc.TryLock(root + ".alive")
	must(err)
	defer alive.Unlock()
	pool, err := worktree.Open(ctx, worktree.Options{Repo: ".", Root: root, Copy: []string{"secret"}})
	must(err)
	fmt.Println("open")
	for i := 0; ; i++ {
		ref := fmt.Sprintf("refs/orch/%d-%d", os.Getpid(), i)
		w, err := pool.Lease(ctx, worktree.LeaseOptions{
			Commit: []string{"main", "main^"}[i%2], Branch: "orch/w", SaveRef: ref, InScope: func(string) bool { return true },
		})
		must(err)
		if i%4 == 0 { // the work is then an edit of what setup made
			must(os.WriteFile(filepath.Join(w.Dir(), "src/work"), nil, 0o644))
			must(w.MarkPrepared(ctx))
		}
		must(os.WriteFile(filepath.Join(w.Dir(), "src/work"), []byte(ref), 0o644))
		fmt.Println(ref, w.Env()[0], w.Dir())
		if os.Getenv("PLAY_STUCK") != "" {
			time.Sleep(time.Hour)
		}
		if i%3 != 1 {
			_, err = w.Commit(ctx, worktree.CommitOptions{Message: "Work", Last: i%2 == 0})
			must(err)
		}
		must(w.Release(ctx))
		if i%2 == 1 {
			_, err = pool.Clean(ctx, worktree.CleanOptions{})
			must(err)
		}
	}
}

// startHolder returns the holder's output after its first line, and a function
// that kills it, alone or with its process group.
func (f *fixture) startHolder(env ...string) (*bufio.Reader, func(group bool) string) {
	f.t.Helper()
	holder := f.Command(os.Args[0])
	holder.Env = append(append(env, "PLAY_HOLDER="+f.opts.Root), f.Env...)
	holder.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	pipe, err := holder.StdoutPipe()
	f.must(err)
	f.must(holder.Start())
	out := bufio.NewReader(pipe)
	_, _ = out.ReadString('\n')
	return out, func(group bool) string {
		pid := holder.Process.Pid
		if group {
			pid = -pid
		}
		f.must(syscall.Kill(pid, syscall.SIGKILL))
		rest, _ := io.ReadAll(out)
		_ = holder.Wait()
		// A child that it had forked keeps its locks until that child's exec. A run
		// waits this out on its own lock, before it recovers the pool.
		alive, err := proc.WaitLock(f.t.Context(), f.opts.Root+".alive")
		f.must(err)
		alive.Unlock()
		return string(rest)
	}
}

// Set ORCH_TEST_ROUNDS for a longer run.
func TestNoWorkIsLostToAKillAtAnyMoment(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.Commit("Second", files{"a": "second\n"})
	f.Write(files{"secret": "x"})
	rounds, _ := strconv.Atoi(os.Getenv("ORCH_TEST_ROUNDS"))
	random := rand.New(rand.NewPCG(4, 1))
	for round := range max(rounds, 40) {
		switch round % 10 {
		case 5:
			f.WriteScript(".git/hooks/pre-commit", "true")
		case 9:
			f.must(os.Remove(f.Dir + "/.git/hooks/pre-commit"))
		}
		out, kill := f.startHolder()
		var printed strings.Builder
		for range random.IntN(3) {
			line, _ := out.ReadString('\n')
			printed.WriteString(line)
		}
		time.Sleep(time.Duration(random.IntN(30_000)) * time.Microsecond)
		printed.WriteString(kill(round%2 == 0))

		f.Git("worktree", "list") // git works even before the recovery
		f.must(f.open().Recover(t.Context()))
		for line := range strings.Lines(printed.String()) {
			ref := strings.Fields(line)[0]
			f.equal(line, f.sh(fmt.Sprintf("git show %[1]s:src/work; git ls-tree %[1]s secret", ref)), ref)
		}
		f.equal("branches in use", strings.Count(f.Git("worktree", "list"), "["), 1)
	}
	f.Git("fsck", "--strict")
	f.equal("kept", f.clean(false).Kept, []string{})
	f.equal("left behind", f.sh(`find .git -name '*.lock' -o -name 'orch-*'; ls ~/'the pool'/*`), "hooks.lock")
	// A kill can leave a task commit on the branch alone, which the next lease
	// rescues. That is a second copy of saved work, and all that may be rescued.
	for ref := range strings.FieldsSeq(f.Git("for-each-ref", "--format=%(refname)", "refs/orch/rescued")) {
		f.equal("a rescued branch tip", ref, "refs/orch/rescued/"+f.Git("rev-parse", ref))
		f.equal(ref, f.Git("rev-parse", ref+"^{tree}"), f.Git("rev-parse", f.Git("show", ref+":src/work")+"^{tree}"))
	}
}

func TestRecoverySetsAsideWhatItCannotSave(t *testing.T) {
	t.Parallel()
	for _, script := range []string{"git init -q app", "rm .git", "rm $(git rev-parse --git-path orch-base-index)"} {
		f := newFixture(t)
		out, kill := f.startHolder("PLAY_STUCK=1")
		line, _ := out.ReadString('\n')
		dir := strings.TrimSpace(strings.SplitN(line, " ", 3)[2])
		f.shell(dir, f.Env, script)
		f.equal("while it is held", f.clean(true), worktree.CleanResult{})
		kill(true)
		f.must(f.open().Recover(t.Context()))
		f.equal(script, f.clean(false).Kept, []string{dir})
		f.equal(script, f.In(dir).Read("src/work"), strings.Fields(line)[0])
	}
}
