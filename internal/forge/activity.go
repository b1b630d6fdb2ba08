package forge

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/orch/orch/internal/text"
)

// activityQuery reads a page of each of a pull request's four lists. Only
// GraphQL says which threads are resolved.
//
//go:embed activity.graphql
var activityQuery string

type activityVariables struct {
	Owner    string `json:"owner"`
	Name     string `json:"name"`
	Number   int    `json:"number"`
	Threads  string `json:"threads,omitempty"`
	Comments string `json:"comments,omitempty"`
	Reviews  string `json:"reviews,omitempty"`
	Checks   string `json:"checks,omitempty"`
}

// The next types are the parts of GitHub's schema that the query asks for.

type page[T any] struct {
	PageInfo struct {
		HasNextPage bool
		EndCursor   string
	}
	Nodes []T
}

// addTo adds the page to all, moves cursor past it, and reports whether another follows.
func (p page[T]) addTo(all *[]T, cursor *string) bool {
	*all, *cursor = append(*all, p.Nodes...), cmp.Or(p.PageInfo.EndCursor, *cursor)
	return p.PageInfo.HasNextPage
}

type pullNode struct {
	URL, ReviewDecision, MergeStateStatus string
	State                                 State
	HeadRefName, HeadRefOid, BaseRefName  string
	HeadRepository                        struct{ NameWithOwner string }
	BaseRef                               struct{ Target struct{ Oid string } }
	MergeCommit                           struct{ Oid string }
	ReviewThreads                         page[threadNode]
	Comments, Reviews                     page[commentNode]
	Commits                               page[commitNode]
}

type commitNode struct {
	Commit struct {
		Oid               string
		StatusCheckRollup struct{ Contexts page[checkNode] }
	}
}

type threadNode struct {
	ID, Path               string
	Line, OriginalLine     int
	IsOutdated, IsResolved bool
	Comments               page[commentNode]
}

type commentNode struct {
	ID, Body, State, DiffHunk                               string
	CreatedAt, LastEditedAt                                 time.Time
	ViewerDidAuthor, IsMinimized, AuthorCanPushToRepository bool
	Author                                                  struct {
		Kind  string `json:"__typename"`
		Login string
	}
}

// checkNode is a commit status, with the fields of the first line, or a check run.
type checkNode struct {
	Context, State, Description              string
	Name, Status, Conclusion, Title, Summary string
	CreatedAt, StartedAt                     time.Time
	DatabaseID                               int64
	CheckSuite                               struct {
		WorkflowRun struct {
			Event    string
			Workflow struct{ Name string }
		}
	}
}

// lists are a pull request's lists, with all their pages.
type lists struct {
	threads           []threadNode
	comments, reviews []commentNode
	checks            []checkNode
}

func (g *github) Read(ctx context.Context, number int) (Activity, error) {
	p, all, err := g.readPages(ctx, number)
	if err != nil {
		return Activity{}, fmt.Errorf("read pull request %d of %s: %w", number, g.base, err)
	}
	a := Activity{
		Pull:  Pull{Number: number, URL: p.URL, Branch: p.HeadRefName, Base: p.BaseRefName},
		State: p.State, Head: p.HeadRefOid, BaseTip: p.BaseRef.Target.Oid, MergeCommit: p.MergeCommit.Oid,
		Approved: p.ReviewDecision == "APPROVED", NeedsBase: p.MergeStateStatus == "DIRTY" || p.MergeStateStatus == "BEHIND",
		Checks: latestChecks(all.checks),
	}
	if holder := p.HeadRepository.NameWithOwner; strings.EqualFold(holder, g.fork) {
		a.Remote = g.pushRemote
	} else if holder == g.base {
		a.Remote = g.remote
	}
	a.Threads, err = g.threads(ctx, all)
	return a, err
}

func (g *github) readPages(ctx context.Context, number int) (p pullNode, all lists, err error) {
	v := activityVariables{Number: number}
	v.Owner, v.Name, _ = strings.Cut(g.base, "/")
	for more := true; more; {
		var answer struct {
			Data struct {
				Repository struct{ PullRequest pullNode }
			}
		}
		if err := g.call(ctx, http.MethodPost, "graphql", graphQL{activityQuery, v}, &answer); err != nil {
			return p, all, err
		}
		next := answer.Data.Repository.PullRequest
		if p.HeadRefOid != "" && p.HeadRefOid != next.HeadRefOid {
			return g.readPages(ctx, number) // the checks so far are those of another commit
		}
		p = next
		var checks page[checkNode]
		if last := p.Commits.Nodes; len(last) == 1 && last[0].Commit.Oid == p.HeadRefOid {
			checks = last[0].Commit.StatusCheckRollup.Contexts
		}
		more = slices.Contains([]bool{
			p.ReviewThreads.addTo(&all.threads, &v.Threads), p.Comments.addTo(&all.comments, &v.Comments),
			p.Reviews.addTo(&all.reviews, &v.Reviews), checks.addTo(&all.checks, &v.Checks),
		}, true)
	}
	return p, all, nil
}

// latestChecks keeps one run of each check, as `gh pr checks` does.
func latestChecks(nodes []checkNode) (checks []Check) {
	waits := func(n checkNode) bool { return n.Name != "" && n.StartedAt.IsZero() }
	started := func(n checkNode) time.Time { return cmp.Or(n.StartedAt, n.CreatedAt) }
	latest := map[[2]string]checkNode{}
	var order [][2]string
	for _, n := range nodes {
		key := [2]string{n.name(), n.CheckSuite.WorkflowRun.Event}
		before, seen := latest[key]
		if !seen {
			order = append(order, key)
		}
		if !seen || waits(n) || !waits(before) && !started(n).Before(started(before)) {
			latest[key] = n
		}
	}
	for _, key := range order {
		checks = append(checks, latest[key].check())
	}
	return checks
}

func (n checkNode) name() string {
	return text.Join(" / ", n.CheckSuite.WorkflowRun.Workflow.Name, n.Name, n.Context)
}

func (n checkNode) check() Check {
	c := Check{
		Name: n.name(), Summary: text.Join("\n", n.Description, n.Title, n.Summary),
		Failed:  slices.Contains([]string{"FAILURE", "ERROR", "TIMED_OUT", "STARTUP_FAILURE"}, cmp.Or(n.Conclusion, n.State)),
		Pending: n.State == "PENDING" || n.State == "EXPECTED" || n.Status != "" && n.Status != "COMPLETED",
	}
	if n.CheckSuite.WorkflowRun.Event != "" { // a job of GitHub Actions has its check run's id
		c.Job = n.DatabaseID
	}
	return c
}

func (g *github) threads(ctx context.Context, all lists) ([]Thread, error) {
	// A review says whether its author can push, even to someone who may not ask that.
	for _, review := range all.reviews {
		if review.Author.Kind == "User" {
			g.permissions[review.Author.Login] = permission{review.AuthorCanPushToRepository, time.Now()}
		}
	}
	whole := slices.Concat(all.comments, all.reviews)
	slices.SortStableFunc(whole, func(a, b commentNode) int { return a.CreatedAt.Compare(b.CreatedAt) })

	var threads []Thread
	for _, n := range append(all.threads, threadNode{Comments: page[commentNode]{Nodes: whole}}) {
		t := Thread{ID: n.ID, Path: n.Path, Line: cmp.Or(n.Line, n.OriginalLine), Outdated: n.IsOutdated, Resolved: n.IsResolved}
		for _, c := range n.Comments.Nodes {
			trusted, err := g.trusts(ctx, c)
			if err != nil {
				return nil, err
			}
			t.Hunk = cmp.Or(t.Hunk, c.DiffHunk)
			t.Comments = append(t.Comments, Comment{
				ID: c.ID, Author: c.Author.Login, Body: c.Body, Edited: c.LastEditedAt, Trusted: trusted, Own: c.ViewerDidAuthor,
				Void: c.IsMinimized || slices.Contains([]string{"PENDING", "DISMISSED", "APPROVED"}, c.State) || strings.TrimSpace(c.Body) == "",
			})
		}
		threads = append(threads, t)
	}
	return threads, nil
}

// permission is whether somebody had write access, when that was last seen.
type permission struct {
	write bool
	seen  time.Time
}

// trusts reports whether a person with write access wrote c. Its authorAssociation
// would not say: a MEMBER or a COLLABORATOR may only be allowed to read.
func (g *github) trusts(ctx context.Context, c commentNode) (bool, error) {
	login := c.Author.Login
	if c.Author.Kind != "User" { // an app may have the name of a person
		return false, nil
	}
	if known := g.permissions[login]; time.Since(known.seen) < 10*time.Minute {
		return known.write, nil
	}
	var found struct{ Permission string }
	err := g.call(ctx, http.MethodGet, g.path("collaborators/%s/permission", url.PathEscape(login)), nil, &found)
	if err != nil && !errors.Is(err, ErrRefused) { // only those who can push may ask
		return false, fmt.Errorf("ask whether %s has write access: %w", text.Line(login), err)
	}
	write := found.Permission == "admin" || found.Permission == "write" // which "maintain" is reported as
	g.permissions[login] = permission{write, time.Now()}
	return write, nil
}
