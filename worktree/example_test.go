package worktree_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/orch/orch/worktree"
)

// Lease a worktree, write a file there, and commit it to a branch.
func Example() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "example")
	check(err)
	defer os.RemoveAll(dir)
	repo := filepath.Join(dir, "repo")
	check(exec.CommandContext(ctx, "git", "init", repo).Run())
	check(exec.CommandContext(ctx, "git", "-C", repo, "commit", "--allow-empty", "--message=Start").Run())

	pool, err := worktree.Open(ctx, worktree.Options{Repo: repo, Root: filepath.Join(dir, "pool")})
	check(err)
	defer pool.Close()
	w, err := pool.Lease(ctx, worktree.LeaseOptions{Commit: "HEAD", Branch: "greeting", SaveRef: "refs/saved/greeting"})
	check(err)
	defer w.Release(ctx) //nolint:errcheck // what it cannot save, the next lease does

	check(os.WriteFile(filepath.Join(w.Dir(), "hello.txt"), []byte("Hello\n"), 0o644))
	_, err = w.Commit(ctx, worktree.CommitOptions{Message: "Say hello"})
	check(err)

	out, err := exec.CommandContext(ctx, "git", "-C", repo, "show", "greeting:hello.txt").Output()
	check(err)
	fmt.Print(string(out))
	// Output: Hello
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
