package cli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"

	"charm.land/lipgloss/v2"
	"github.com/spf13/cobra"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/text"
	"github.com/orch/orch/internal/ui/diffview"
)

type reviewOptions struct {
	run, base, agent            string
	stat, json, patch, attempts bool
	html                        string
	allow, forbid               []string
	noPager, serve, sendOnly    bool
	port                        int
	comments                    []string
	verdict                     verdictFlags
}

func newReviewCommand() *cobra.Command {
	var opts reviewOptions
	cmd := &cobra.Command{
		Use:   "review [ID | BRANCH]",
		Short: "Read a run, a worker's work or any branch, and give a verdict",
		Long: `With no argument, show the task of the latest "orch run", or list the workers of
a plan's run. With one, show that worker or branch: its goal, its checks, and its
diff against its own base. A worker of the latest run comes before a branch of
the same name. "integration" is the run's merged result, and the id of a worker
with candidates compares them side by side.

Files that are out of scope come first. Generated files are folded: lock files,
minified ones, those with the base's linguist-generated attribute, and those that
start by saying "@generated", or "generated" and "DO NOT EDIT".

--serve shows the run in your browser, where you comment on lines and give
verdicts; --comment does the same from here. Comments go as one round, each to
the worker that wrote its file, which gets all of its attempts again. If no
process drives the run, this one does, and stops short of landing.`,
		Example: `  orch review
  orch review --serve
  orch review --comment "api/limit.go:12-14: Take the lock first" --comment "README.md: Name the flag"
  orch review limiter
  orch review feature/login --html review.html
  orch review feature/login --agent claude
  orch review limiter --revise "Keep the old flag working"`,
		Args: cobra.MaximumNArgs(1),
		RunE: inRepo(func(cmd *cobra.Command, repo *git.Repo, args []string) error {
			if cmd.Flags().Changed("port") && !opts.serve {
				return usageError(cmd, errors.New("--port is for --serve"))
			}
			if opts.serve {
				return serveReview(cmd, repo, cmp.Or(args...), opts)
			}
			if cmd.Flags().Changed("comment") {
				return sendComments(cmd, repo, cmp.Or(args...), opts)
			}
			if opts.verdict.given(cmd) {
				return opts.verdict.send(cmd, repo, opts.run, cmp.Or(args...))
			}
			if opts.agent != "" {
				return reviewByAgent(cmd, repo, cmp.Or(args...), opts)
			}
			r, run, err := findReview(cmd, repo, cmp.Or(args...), opts)
			if err != nil {
				return err
			}
			if err := markSeen(cmd.Context(), repo, run, r); err != nil {
				return err
			}
			if err := showReview(cmd, repo, r, opts); err != nil {
				return err
			}
			return noteMovedOn(cmd, repo, run, cmp.Or(args...))
		}),
	}
	flags := cmd.Flags()
	flags.StringVar(&opts.base, "base", "", "compare a branch with this `REV`, not the default branch")
	flags.StringArrayVar(&opts.allow, "allow", nil, "a `pattern` of paths that a branch may write; repeatable")
	flags.StringArrayVar(&opts.forbid, "forbid", nil, "a `pattern` of paths that a branch may not write; repeatable")
	flags.BoolVar(&opts.stat, "stat", false, "leave the diff out")
	flags.BoolVar(&opts.json, "json", false, "print everything as JSON")
	flags.BoolVar(&opts.patch, "patch", false, "print a patch for git apply")
	flags.BoolVar(&opts.attempts, "attempts", false, "show each attempt as a diff against the one before")
	flags.StringVar(&opts.html, "html", "", "write a self-contained page to `FILE` (- for stdout)")
	flags.BoolVar(&opts.serve, "serve", false, "serve the run's page on 127.0.0.1, with comments and verdicts")
	flags.IntVar(&opts.port, "port", 0, "the port for --serve (default: any free one)")
	flags.StringArrayVar(&opts.comments, "comment", nil, "send `FILE:LINE: TEXT` to the file's worker; LINE may be a range, or left out; repeatable")
	flags.BoolVar(&opts.sendOnly, "send-only", false, "with --comment, print the run's id and do not drive it") // for MCP, which drives it in the background
	_ = flags.MarkHidden("send-only")
	flags.BoolVar(&opts.noPager, "no-pager", false, "do not use a pager")
	flags.StringVar(&opts.agent, "agent", "", "have the agent `NAME` hold the configured reviews now; exit 1 unless they pass")
	flags.BoolVar(&opts.verdict.approve, "approve", false, "let the work merge")
	flags.StringVar(&opts.verdict.revise, "revise", "", "send the work back, with `TEXT` as feedback")
	flags.StringVar(&opts.verdict.reject, "reject", "", "refuse the work, with `TEXT` as the reason")
	flags.StringVar(&opts.verdict.tree, "tree", "", "give the verdict only if the work is still this `TREE`")
	cmd.MarkFlagsMutuallyExclusive("json", "patch", "html", "approve", "revise", "reject")
	cmd.MarkFlagsMutuallyExclusive("stat", "patch", "html", "approve", "revise", "reject")
	cmd.MarkFlagsMutuallyExclusive("agent", "attempts", "patch", "approve", "revise", "reject")
	for _, other := range []string{"json", "stat", "patch", "html", "attempts", "agent", "approve", "revise", "reject", "base", "allow", "forbid"} {
		cmd.MarkFlagsMutuallyExclusive("serve", "comment", other)
	}
	return withRunFlag(&opts.run, cmd)
}

func showReview(cmd *cobra.Command, repo *git.Repo, r *diffview.Review, opts reviewOptions) error {
	ctx, out := cmd.Context(), cmd.OutOrStdout()
	if opts.patch {
		return r.Changes[0].WritePatch(ctx, out, repo)
	}
	asPage := cmd.Flags().Changed("html")
	depth := diffview.WithLines
	if opts.stat || r.Run != nil && !opts.json && !asPage {
		depth = diffview.StatOnly
	}
	if err := r.Load(ctx, repo, depth); err != nil {
		return err
	}
	switch {
	case opts.json:
		return text.WriteJSON(out, r)
	case asPage:
		return writePage(cmd, r, opts.html)
	}
	terminal := diffview.Terminal{Screen: text.ScreenOf(out)}
	if terminal.Colour && depth == diffview.WithLines {
		terminal.Shades = diffview.ShadesFor(darkBackground(cmd))
	}
	draw := func(w io.Writer) error { return terminal.Write(w, r, depth) }
	if opts.noPager || !terminal.Terminal() {
		return draw(out)
	}
	return page(cmd, draw)
}

func writePage(cmd *cobra.Command, r *diffview.Review, path string) error {
	switch path {
	case "":
		return errors.New("--html needs the name of the file to write")
	case "-":
		return r.WriteHTML(cmd.OutOrStdout())
	}
	var page bytes.Buffer
	if err := r.WriteHTML(&page); err != nil {
		return err
	}
	if err := os.WriteFile(path, page.Bytes(), 0o644); err != nil {
		return fmt.Errorf("write the page: %w", err)
	}
	return say(cmd, "Wrote %s (%s); open it in a browser.", text.Path(path), text.Bytes(int64(page.Len())))
}

// page shows what draw writes in the person's pager.
func page(cmd *cobra.Command, draw func(io.Writer) error) error {
	command := cmp.Or(os.Getenv("GIT_PAGER"), os.Getenv("PAGER"))
	if _, err := exec.LookPath("less"); command == "" && err == nil {
		command = "less -R"
	}
	if command == "" || command == "cat" {
		return draw(cmd.OutOrStdout())
	}
	// Ctrl-C is the pager's to handle; killing it would leave the terminal raw.
	pager := exec.CommandContext(context.WithoutCancel(cmd.Context()), "sh", "-c", command)
	pager.Stdout, pager.Stderr = cmd.OutOrStdout(), cmd.ErrOrStderr()
	pager.Env = append([]string{"LESS=FRX", "LV=-c"}, os.Environ()...)
	in, err := pager.StdinPipe()
	if err != nil {
		return err
	}
	if err := pager.Start(); err != nil {
		return fmt.Errorf("start the pager: %w", err)
	}
	err = draw(in)
	_ = in.Close()
	const cannotRun = 126
	_ = pager.Wait()
	if code := pager.ProcessState.ExitCode(); code >= cannotRun && code < 128 {
		return fmt.Errorf("the pager %q did not start: change GIT_PAGER or PAGER, or pass --no-pager", command)
	}
	if errors.Is(err, syscall.EPIPE) { // the person quit before the end
		return nil
	}
	return err
}

// darkBackground asks the terminal, and takes silence for dark.
func darkBackground(cmd *cobra.Command) bool {
	in, inIsFile := cmd.InOrStdin().(*os.File)
	out, outIsFile := cmd.OutOrStdout().(*os.File)
	return !inIsFile || !outIsFile || !interactive(cmd) || lipgloss.HasDarkBackground(in, out)
}
