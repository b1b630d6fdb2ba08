package guard

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/git/refname"
)

// The hooks that orch installs.
const (
	hookTransaction = "reference-transaction"
	hookPush        = "pre-push"
	hookReceive     = "pre-receive"
)

// commitHooks can stand in, at some doors, where a hook manager offers no
// reference-transaction hook.
func commitHooks() []string {
	return []string{"prepare-commit-msg", "pre-merge-commit", "pre-commit", "commit-msg"}
}

// Hooks lists the names that [RunHook] takes.
func Hooks() []string {
	return append([]string{hookTransaction, hookPush, hookReceive}, commitHooks()...)
}

// ErrRefused means that a hook or [Admit] has said no, and why.
var ErrRefused = errors.New("refused")

// Call is git's call of a hook, whose environment is this process's.
type Call struct {
	Hook   string
	Args   []string
	Stdin  io.Reader
	Stderr io.Writer
}

// RunHook does a hook's work. It says nothing unless it refuses or warns.
func RunHook(ctx context.Context, call Call) error {
	if !slices.Contains(Hooks(), call.Hook) {
		return fmt.Errorf("orch has no %q hook: use one of %s", call.Hook, strings.Join(Hooks(), ", "))
	}
	if call.Hook == hookTransaction && len(call.Args) == 0 {
		return errors.New(`git's arguments are missing: write orch hook run reference-transaction "$@"`)
	}
	if call.Hook == hookTransaction && call.Args[0] != "prepared" || call.Hook != hookTransaction && call.Hook != hookReceive && switchedOff() {
		return nil
	}
	var lines [][]string
	if !slices.Contains(commitHooks(), call.Hook) {
		input, err := io.ReadAll(call.Stdin)
		if err != nil {
			return err
		}
		for line := range strings.Lines(string(input)) {
			lines = append(lines, strings.Split(strings.TrimSuffix(line, "\n"), " "))
		}
	}
	g, err := openFromHook(ctx)
	if err != nil {
		return err
	}
	defer g.close()
	h := hook{g, call.Stderr, g.protection(ctx), git.At(".").With(inherited("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")...)}
	switch call.Hook {
	case hookTransaction:
		return h.transaction(ctx, lines)
	case hookPush:
		return h.push(ctx, append(call.Args, os.Getenv("PRE_COMMIT_REMOTE_NAME"))[0], lines)
	case hookReceive:
		return h.receive(ctx, lines)
	}
	return h.commit(ctx)
}

func switchedOff() bool { return os.Getenv("ORCH_GUARD") == "off" }

// inherited returns those of the variables that are set, as pairs.
func inherited(names ...string) (pairs []string) {
	for _, name := range names {
		if value, ok := os.LookupEnv(name); ok {
			pairs = append(pairs, name+"="+value)
		}
	}
	return pairs
}

// openFromHook opens the repository that git means, with the objects that a
// push still has in quarantine.
func openFromHook(ctx context.Context) (*guard, error) {
	repo, err := git.Open(ctx, ".")
	if dir := os.Getenv("GIT_DIR"); dir != "" && (err != nil || !sameFile(dir, repo.GitDir)) {
		repo, err = git.Open(ctx, dir)
	}
	if err != nil {
		return nil, err
	}
	return open(ctx, repo, inherited("GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES")...)
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// hook is a guard that git has called.
type hook struct {
	*guard
	stderr    io.Writer
	protected protection
	// checkout has the index and the files that git is working on.
	checkout *git.Repo
}

// update reads the ref and the new id that git passes to a hook. It is not ok
// for a deletion, a symbolic ref or a ref that is no branch.
func update(ref, id string) (name string, ok bool) {
	return refname.Short(ref), refname.IsBranch(ref) && !isNothing(id) && !strings.HasPrefix(id, "ref:")
}

func isNothing(id string) bool { return strings.Trim(id, "0") == "" }
