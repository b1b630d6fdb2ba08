package forge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/orch/orch/internal/proc"
	"github.com/orch/orch/internal/text"
)

// github is the [Host] of a repository on GitHub.
type github struct {
	gh
	// base has the pull requests, and fork their branches. Each is owner/name.
	base, fork         string
	remote, pushRemote string
	target             string
	permissions        map[string]permission // by login
}

// Connect returns the host of the remote that holds the target. If gh cannot
// serve that, the error is an [*UnavailableError].
func (f *Forge) Connect(ctx context.Context) (Host, error) {
	base, fork := f.projects(ctx)
	return f.connect(ctx, base, fork)
}

func (f *Forge) connect(ctx context.Context, base, fork project) (Host, error) {
	program, err := findGh(ctx, base.host)
	if err != nil {
		return nil, err
	}
	// A remote may have the name from before a move, by which no branch is found.
	var found struct {
		Name string `json:"full_name"`
	}
	if err := program.call(ctx, http.MethodGet, "repos/"+base.path, nil, &found); err != nil {
		return nil, fmt.Errorf("find %s on %s: %w", base.path, base.host, err)
	}
	if fork == base {
		fork.path = found.Name
	}
	return &github{
		gh: program, base: found.Name, fork: fork.path, remote: f.Remote, pushRemote: f.PushRemote, target: f.target,
		permissions: map[string]permission{},
	}, nil
}

func (g *github) path(format string, args ...any) string {
	return "repos/" + g.base + "/" + fmt.Sprintf(format, args...)
}

// head is branch as GitHub's requests name it.
func (g *github) head(branch string) string { return project{path: g.fork}.owner() + ":" + branch }

type restPull struct {
	Number     int
	URL        string `json:"html_url"`
	Body       string
	Head, Base struct {
		Ref  string
		Repo struct {
			Name string `json:"full_name"`
		}
	}
}

func (p restPull) pull() Pull {
	return Pull{Number: p.Number, URL: p.URL, Branch: p.Head.Ref, Base: p.Base.Ref, Body: p.Body}
}

func (g *github) Find(ctx context.Context, branch string) (found Pull, err error) {
	var open []restPull
	err = g.call(ctx, http.MethodGet, g.path("pulls?state=open&head=%s", url.QueryEscape(g.head(branch))), nil, &open)
	for _, p := range open {
		// An organisation can own both the repository and a fork of it.
		if (p.Head.Repo.Name == g.base) == (g.fork == g.base) && found.Base != g.target {
			found = p.pull()
		}
	}
	return found, err
}

func (g *github) Open(ctx context.Context, pr PullRequest) (Pull, error) {
	request := struct {
		Edit
		Head     string `json:"head"`
		HeadRepo string `json:"head_repo,omitempty"`
		Draft    bool   `json:"draft"`
	}{Edit: Edit{Title: pr.Title, Body: cut(pr.Body, maxBody), Base: cmp.Or(pr.Base, g.target)}, Head: g.head(pr.Branch), Draft: pr.Draft}
	if g.fork != g.base {
		request.HeadRepo = g.fork
	}
	var opened restPull
	err := g.call(ctx, http.MethodPost, g.path("pulls"), request, &opened)
	return opened.pull(), err
}

func (g *github) Edit(ctx context.Context, number int, edit Edit) error {
	return g.call(ctx, http.MethodPatch, g.path("pulls/%d", number), edit, &struct{}{})
}

func (g *github) Issue(ctx context.Context, number int) (Issue, error) {
	var found struct {
		URL                string `json:"html_url"`
		Title, Body, State string
		Pull               *struct{} `json:"pull_request"`
	}
	if err := g.call(ctx, http.MethodGet, g.path("issues/%d", number), nil, &found); err != nil {
		return Issue{}, fmt.Errorf("read issue %d of %s: %w", number, g.base, err)
	}
	if found.Pull != nil {
		return Issue{}, fmt.Errorf("%s is a pull request, and no issue", found.URL)
	}
	return Issue{Number: number, URL: found.URL, Title: found.Title, Body: found.Body, Closed: found.State == "closed"}, nil
}

// graphQL is a request to GitHub's GraphQL API.
type graphQL struct {
	Query     string `json:"query"`
	Variables any    `json:"variables"`
}

// Reply uses REST, which refuses a reply while the person has a review that they have not
// sent. GraphQL would put it into that review, where nobody else sees it.
func (g *github) Reply(ctx context.Context, number int, thread, body string) error {
	if thread != "" {
		err := g.call(ctx, http.MethodPost, g.path("pulls/%d/comments/%s/replies", number, thread), Edit{Body: body}, &struct{}{})
		if !errors.Is(err, ErrRefused) || !strings.Contains(err.Error(), "pending review") {
			return err
		}
		body = fmt.Sprintf("In reply to https://%s/%s/pull/%d#discussion_r%s\n\n%s", g.host, g.base, number, thread, body)
	}
	return g.call(ctx, http.MethodPost, g.path("issues/%d/comments", number), Edit{Body: body}, &struct{}{})
}

// Log gives a check's summary alone where there is no log, as when it has expired.
func (g *github) Log(ctx context.Context, check Check) (string, error) {
	if check.Job == 0 {
		return check.Summary, nil
	}
	log := proc.NewTail(4 << 20)
	args := []string{"api", "--hostname=" + g.host, g.path("actions/jobs/%d/logs", check.Job)}
	// Nearly every log has colours, which gh 2.97 began to refuse without this flag.
	err := g.run(ctx, nil, log, append(args, "--allow-escape-sequences")...)
	if err != nil && strings.Contains(err.Error(), "unknown flag") {
		err = g.run(ctx, nil, log, args...)
	}
	switch {
	case err == nil:
		return text.Join("\n\n", check.Summary, upToLastError(log.String())), nil
	case isLimit(err):
		return "", &LimitError{answer{}.wait()}
	case logIsGone().MatchString(err.Error()):
		return text.Join("\n\n", check.Summary, "Its log cannot be read: "+err.Error()), nil
	}
	return "", fmt.Errorf("read the log of %s: %w", text.Line(check.Name), err)
}

var (
	logIsGone = text.Pattern(`HTTP (403|404|410)`)
	timestamp = text.Pattern(`(?m)^\x{feff}?\d{4}-\d\d-\d\dT[\d:.]+Z `)
)

// upToLastError leaves out what a job prints as it cleans up, and the time on each line.
func upToLastError(log string) string {
	if last := strings.LastIndex(log, "##[error]"); last >= 0 {
		line, _, _ := strings.Cut(log[last:], "\n")
		log = log[:last] + line
	}
	return timestamp().ReplaceAllString(log, "")
}
