package program

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/proc"
)

const (
	maxMessage = 4 << 20
	// stderrKept is how much of a program's error output explains its failure.
	stderrKept = 4 << 10
)

// runCommand gives a shell command the prompt on stdin, and takes its stdout as
// the final message.
func runCommand(ctx context.Context, config plan.Agent, req Request) (Ending, error) {
	ctx, s := newSession(ctx, req)
	defer s.listening.Wait()
	defer s.cancel()
	log := activeWriter{req.Log, req.Active}
	stdout, endStdout := req.Masker.Capture(log, maxMessage)
	stderr, endStderr := req.Masker.Capture(log, stderrKept)
	start := func(cmd *exec.Cmd) error {
		if err := req.Start(cmd); err != nil {
			return err
		}
		s.deliver() // orch cannot see its model, so a command has what its brief holds
		s.listen(s.stopFor)
		return nil
	}
	code, err := proc.Run(ctx, proc.Command{
		Args: shell(config.Command, config.Args), Start: start, Dir: req.Dir, Env: req.Env,
		Stdin: strings.NewReader(req.Prompt), Stdout: stdout, Stderr: stderr,
	})
	end, complaint := Ending{Message: endStdout(), Progressed: true}, endStderr()
	if ctx.Err() != nil {
		err = nil // the caller knows why it ended
	} else if code != 0 {
		end.Fault = &Fault{Exit, strings.TrimSpace(fmt.Sprintf("exit status %d\n%s", code, complaint))}
	}
	return end, err
}

// activeWriter takes each write for a sign of life.
type activeWriter struct {
	to     io.Writer
	active func(tool string)
}

func (w activeWriter) Write(p []byte) (int, error) {
	w.active("")
	return w.to.Write(p)
}

// shell returns the arguments that run script with args appended.
func shell(script string, args []string) []string {
	if len(args) == 0 {
		return proc.Shell(script)
	}
	return slices.Concat(proc.Shell(strings.TrimSpace(script)+` "$@"`), []string{"sh"}, args)
}

// missingCommand looks for the first word of a command, if that is a plain name.
// Any other may well exist only in the worktree.
func missingCommand(ctx context.Context, a Agent) error {
	words := strings.Fields(a.config.Command + a.config.ACP)
	if len(words) == 0 || strings.ContainsAny(words[0], "/=$'\"`(){}<>;&|#\\") || a.config.Env["PATH"] != "" {
		return nil
	}
	if len(words) > 1 && strings.HasPrefix(words[1], "(") || succeeds(ctx, "", os.Environ(), shell("command -v", words[:1])...) {
		return nil
	}
	return fmt.Errorf("agent %s needs the program %s, which is not on PATH: install it, or correct agents.%s", a.Name, words[0], a.Name)
}
