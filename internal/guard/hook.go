package guard

import (
	"cmp"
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

// commitHooks can stand in, for some routes, where a hook manager offers no
// reference-transaction hook.
func commitHooks() []string {
	return []string{"prepare-commit-msg", "pre-merge-commit", "pre-commit", "commit-msg"}
}

func installable() []string { return []string{hookTransaction, hookPush, hookReceive} }

// Hooks lists the names that [RunHook] takes.
func Hooks() []string { return append(installable(), commitHooks()...) }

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
	moves, err := readMoves(call)
	if err != nil {
		return err
	}
	g, err := openFromHook(ctx)
	if err != nil {
		return err
	}
	defer g.close()
	h := hook{g, call.Stderr, g.protection(ctx), git.At(".").With(inherited("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")...)}
	switch call.Hook {
	case hookTransaction:
		return h.transaction(ctx, moves)
	case hookPush:
		return h.push(ctx, append(call.Args, os.Getenv("PRE_COMMIT_REMOTE_NAME"))[0], moves)
	case hookReceive:
		return h.receive(ctx, moves)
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
	if dir := os.Getenv("GIT_DIR"); dir != "" && (repo == nil || !sameFile(dir, repo.GitDir)) {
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

// readMoves reads the updates of refs that git passes to a hook. It leaves out a
// deletion, a symbolic ref and a ref that is no branch.
func readMoves(call Call) (moves []move, err error) {
	if slices.Contains(commitHooks(), call.Hook) {
		return nil, nil
	}
	input, err := io.ReadAll(call.Stdin)
	if ref := os.Getenv("PRE_COMMIT_REMOTE_BRANCH"); call.Hook == hookPush && len(input) == 0 && ref != "" {
		// The pre-commit framework reads git's input itself, and passes this on.
		source := os.Getenv("PRE_COMMIT_LOCAL_BRANCH")
		input = fmt.Appendf(nil, "%s %s %s ", source, cmp.Or(os.Getenv("PRE_COMMIT_TO_REF"), source), ref)
	}
	for line := range strings.Lines(string(input)) {
		var m move
		switch f := strings.Split(strings.TrimSuffix(line, "\n"), " "); {
		case call.Hook == hookPush && len(f) >= 4: // the source is as it was typed, spaces and all
			m = move{source: f[0], new: f[len(f)-3], branch: f[len(f)-2], old: f[len(f)-1]}
		case call.Hook == hookPush:
			return nil, fmt.Errorf("cannot read %q as a ref to push", f)
		case len(f) == 3: // git does not always know the old id, which comes first
			m = move{new: f[1], branch: f[2], onServer: call.Hook == hookReceive}
		default:
			return nil, fmt.Errorf("cannot read %q as a ref's update", f)
		}
		if refname.IsBranch(m.branch) && !isNothing(m.new) && !strings.HasPrefix(m.new, "ref:") {
			m.branch = refname.Short(m.branch)
			moves = append(moves, m)
		}
	}
	return moves, err
}

func isNothing(id string) bool { return strings.Trim(id, "0") == "" }
