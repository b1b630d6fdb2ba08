package forge

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/textproto"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/proc"
	"github.com/orch/orch/internal/text"
)

// gh sends requests to one host through GitHub's own program, which has the
// person's credentials and proxy settings.
type gh struct{ program, host, dir string }

// findGh returns the gh for host, if that is a host which gh would use for a
// remote. No other may be sent a request, or a token.
func findGh(ctx context.Context, host string) (gh, error) {
	program, err := exec.LookPath("gh")
	if err != nil {
		return gh{}, errNoGh
	}
	g := gh{program: program, host: host}
	if host == "github.com" || host != "" && strings.EqualFold(host, os.Getenv("GH_HOST")) {
		return g, nil
	}
	var user strings.Builder
	if host != "" {
		_ = g.run(ctx, nil, &user, "config", "get", "--host="+host, "user") // it fails for a host that it does not know
	}
	if strings.TrimSpace(user.String()) == "" {
		return g, errUnknownHost
	}
	return g, nil
}

func (g gh) run(ctx context.Context, stdin []byte, stdout io.Writer, args ...string) error {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	var stderr strings.Builder
	code, err := proc.Run(ctx, proc.Command{
		Args:  append([]string{g.program}, args...),
		Dir:   g.dir,
		Env:   append(git.Environ(), "GH_PROMPT_DISABLED=1", "GH_NO_UPDATE_NOTIFIER=1", "GH_FORCE_TTY=", "CLICOLOR_FORCE=0", "NO_COLOR=1"),
		Stdin: bytes.NewReader(stdin), Stdout: stdout, Stderr: &stderr,
	})
	const needsSignIn = 4 // see `gh help exit-codes`
	switch {
	case err != nil:
		return fmt.Errorf("run gh: %w", err)
	case code == needsSignIn:
		return errSignedOut
	case code != 0:
		return errors.New(cmp.Or(text.Clip(text.Block(strings.TrimSpace(stderr.String())), 1000), fmt.Sprint("gh exited ", code)))
	}
	return nil
}

var (
	errNoGh        = &UnavailableError{"gh is not installed"}
	errUnknownHost = &UnavailableError{"gh does not know the remote's host (`gh auth login` adds a GitHub server)"}
	errSignedOut   = &UnavailableError{"gh is not signed in (`gh auth login`)"}
)

// call sends a request with in, if that is not nil, as its JSON, and reads the answer into out.
func (g gh) call(ctx context.Context, method, path string, in, out any) (err error) {
	args := []string{"api", "--hostname=" + g.host, "--method=" + method, "--include", path}
	var request []byte
	if in != nil {
		args = append(args, "--input=-", "--header=Content-Type: application/json")
		if request, err = json.Marshal(in); err != nil {
			return err
		}
	}
	var printed bytes.Buffer
	failure := g.run(ctx, request, &printed, args...)
	answer, err := readAnswer(&printed)
	_, signedOut := errors.AsType[*UnavailableError](failure)
	switch {
	case answer.status == 0 && !signedOut: // there is no network, or the program is a script that only knows `gh pr`
		return fmt.Errorf("`%s api` has brought no answer from GitHub: %w", g.program, cmp.Or(failure, errors.New("it printed no HTTP response")))
	case failure != nil:
		return answer.explain(failure)
	}
	if err == nil {
		err = json.Unmarshal(answer.body, out)
	}
	if err != nil {
		return fmt.Errorf("read GitHub's answer to %s %s: %w", method, path, err)
	}
	return nil
}

// answer is what `gh api --include` prints. It is zero if no request got through.
type answer struct {
	status int
	header textproto.MIMEHeader
	body   []byte
}

func readAnswer(printed io.Reader) (a answer, err error) {
	in := textproto.NewReader(bufio.NewReader(printed))
	line, err := in.ReadLine()
	if err != nil {
		return a, err
	}
	if _, err := fmt.Sscanf(line, "%s %d", new(string), &a.status); err != nil {
		return a, err
	}
	if a.header, err = in.ReadMIMEHeader(); err != nil {
		return a, err
	}
	a.body, err = io.ReadAll(in.R)
	return a, err
}

// explain turns gh's failure into the error that says whether, and when, to try again.
// GraphQL reports its errors, and its rate limits too, with the status 200.
func (a answer) explain(failure error) error {
	var said struct {
		Errors []struct{ Type, Message string }
	}
	_ = json.Unmarshal(a.body, &said) // a proxy's answer need not be JSON
	var kind, detail string
	if len(said.Errors) > 0 {
		kind, detail = said.Errors[0].Type, text.Line(said.Errors[0].Message)
	}
	switch {
	case a.status == http.StatusTooManyRequests, isLimit(failure):
		return &LimitError{a.wait()}
	case a.status == http.StatusUnauthorized:
		return errSignedOut
	case a.status/100 == 4, kind == "NOT_FOUND", kind == "FORBIDDEN", kind == "UNPROCESSABLE":
		if strings.Contains(failure.Error(), detail) {
			detail = ""
		}
		return fmt.Errorf("%w: %w%s", ErrRefused, failure, text.After(": ", detail))
	}
	return failure
}

func isLimit(failure error) bool {
	return strings.Contains(strings.ToLower(failure.Error()), "rate limit")
}

// wait is how long GitHub asks a client that has met a rate limit to hold back.
func (a answer) wait() time.Duration {
	if seconds, err := strconv.Atoi(a.header.Get("Retry-After")); err == nil {
		return time.Duration(seconds) * time.Second
	}
	reset, _ := strconv.ParseInt(a.header.Get("X-Ratelimit-Reset"), 10, 64)
	now, err := http.ParseTime(a.header.Get("Date")) // this machine's clock may be wrong
	if err != nil || reset == 0 || a.header.Get("X-Ratelimit-Remaining") != "0" {
		return time.Minute
	}
	return max(0, time.Unix(reset, 0).Sub(now))
}
