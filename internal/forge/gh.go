package forge

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"strings"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/proc"
	"github.com/orch/orch/internal/text"
)

// UnavailableError means that gh cannot serve this repository, so a person has
// to open the pull request.
type UnavailableError struct{ Why string }

func (e *UnavailableError) Error() string { return e.Why }

// PullRequest is what to propose. Its branch has been pushed.
type PullRequest struct {
	Branch, Title, Body string
}

// Propose opens the pull request or, if the branch has an open one, replaces its body.
func (f *Forge) Propose(ctx context.Context, pr PullRequest) (url string, updated bool, err error) {
	if url, err = f.openPullRequest(ctx, pr.Branch); err != nil {
		return "", false, err
	}
	body := fitBody(pr.Body)
	if url != "" {
		_, err := f.gh(ctx, body, "edit", url, "--body-file=-")
		return url, true, err
	}
	out, err := f.gh(ctx, body, "create", "--base="+f.target, "--head="+f.head(pr.Branch), "--title="+pr.Title, "--body-file=-")
	return out[strings.LastIndex(out, "\n")+1:], false, err
}

func (f *Forge) openPullRequest(ctx context.Context, branch string) (string, error) {
	out, err := f.gh(ctx, "", "list", "--state=open", "--base="+f.target, "--head="+branch, "--json=url,isCrossRepository")
	if err != nil {
		return "", err
	}
	var open []struct {
		URL      string `json:"url"`
		FromFork bool   `json:"isCrossRepository"`
	}
	if err := json.Unmarshal([]byte(out), &open); err != nil {
		return "", fmt.Errorf("read what `gh pr list` printed: %w", err)
	}
	for _, pr := range open {
		// The search goes by the branch's name alone, which a fork may have too.
		if pr.FromFork == (f.head(branch) != branch) {
			return pr.URL, nil
		}
	}
	return "", nil
}

// gh runs `gh pr` with args, and returns what it printed.
func (f *Forge) gh(ctx context.Context, stdin string, args ...string) (string, error) {
	program, err := exec.LookPath("gh")
	if err != nil {
		return "", &UnavailableError{"gh is not installed"}
	}
	var stdout, stderr bytes.Buffer
	code, err := proc.Run(ctx, proc.Command{
		Args: append([]string{program, "pr"}, args...), Dir: f.repo.Dir(),
		Env: append(git.Environ(), "GH_REPO="+f.ghRepository(),
			"GH_PROMPT_DISABLED=1", "GH_NO_UPDATE_NOTIFIER=1", "GH_FORCE_TTY=", "CLICOLOR_FORCE=0", "NO_COLOR=1"),
		Stdin: strings.NewReader(stdin), Stdout: &stdout, Stderr: &stderr,
	})
	const needsSignIn = 4 // see `gh help exit-codes`
	switch complaint := strings.TrimSpace(stderr.String()); {
	case err != nil:
		return "", err
	case code == needsSignIn:
		return "", &UnavailableError{"gh is not signed in (`gh auth login`)"}
	case code != 0 && (strings.Contains(complaint, "none of the git remotes") || strings.Contains(complaint, "no git remotes")):
		return "", &UnavailableError{"gh does not know the remote's host"}
	case code != 0:
		return "", errors.New("gh pr " + args[0] + ": " + text.Clip(text.Block(complaint), 1000))
	}
	return strings.TrimSpace(stdout.String()), nil
}

// fitBody cuts a body, at the end of a line, to what GitHub accepts.
func fitBody(body string) string {
	const limit, notice = 65536, "\n\nThe report is cut short here; `orch report` writes all of it.\n"
	if len(body) <= limit {
		return body
	}
	body = body[:limit-len(notice)]
	return body[:max(0, strings.LastIndex(body, "\n"))] + notice
}
