// Package confine keeps the code that a worker runs to its worktree. A [Box] keeps
// it off the files of others, and a [RefGuard] off shared refs and remotes.
//
// Both stop mistakes. Neither stops a program that means to get out.
package confine

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/orch/orch/internal/fspath"
	"github.com/orch/orch/internal/proc"
)

// Sandbox is a means by which the system denies writes. The zero value denies none.
type Sandbox struct {
	// Name is what reports call it.
	Name string
	// Nests reports whether a program can set up a sandbox of its own inside.
	Nests bool

	// allowsOnly means that it cannot make an exception within a writable
	// directory, so one that holds a read-only path can take no new entry.
	allowsOnly bool
	start      func(Box, *exec.Cmd) error
}

// Find returns the best sandbox that works here. If none does, the error says
// why, with the fix. It looks once for the whole process.
func Find() (Sandbox, error) { return found() }

var found = sync.OnceValues(func() (Sandbox, error) {
	var problems []string
	for _, c := range candidates() {
		err := c.probe()
		if err == nil {
			return c.Sandbox, nil
		}
		problems = append(problems, fmt.Sprintf("%s does not work here (%v): %s", c.Name, err, c.fix))
	}
	return Sandbox{}, errors.New(strings.Join(problems, "; "))
})

// candidate is a sandbox that has yet to be tried.
type candidate struct {
	Sandbox
	fix string // what makes it work
}

// probe returns nil only if a write that is allowed succeeds, and one that is denied fails.
func (s Sandbox) probe() error {
	dir, err := os.MkdirTemp("", "orch-probe")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	inner := filepath.Join(dir, "inner")
	if err := os.Mkdir(inner, 0o700); err != nil {
		return err
	}
	box := Box{sandbox: s, policy: policy{}}
	box.policy.set(false, dir)
	box.policy.set(true, inner)

	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	output := proc.NewTail(400)
	_, err = proc.Run(ctx, proc.Command{
		Args: proc.Shell(": >inner/allowed && : >denied"), Dir: dir, Env: os.Environ(),
		Stdout: output, Stderr: output, Start: func(cmd *exec.Cmd) error { return s.start(box, cmd) },
	})
	switch {
	case err != nil:
		return err
	case fspath.Exists(filepath.Join(dir, "denied")):
		return errors.New("it let a denied write through")
	case !fspath.Exists(filepath.Join(inner, "allowed")):
		return errors.New(strings.TrimSpace(output.String()))
	}
	return nil
}

// startUnder starts cmd as the last arguments of another program.
func startUnder(cmd *exec.Cmd, program string, args ...string) error {
	path, err := exec.LookPath(program)
	if err != nil {
		return err
	}
	cmd.Args = slices.Concat([]string{program}, args, []string{cmd.Path}, cmd.Args[1:])
	cmd.Path = path
	return cmd.Start()
}
