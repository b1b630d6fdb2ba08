package forge

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"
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
	Path                   string
	Line, OriginalLine     int
	IsOutdated, IsResolved bool
	Comments               page[commentNode]
	Opening                page[struct{ FullDatabaseID json.Number }]
}

// id is that of the thread's first comment, by which a reply names it.
func (n threadNode) id() string {
	if len(n.Opening.Nodes) == 0 {
		return ""
	}
	return n.Opening.Nodes[0].FullDatabaseID.String()
}

type commentNode struct {
	ID, Body, State, DiffHunk                               string
	CreatedAt, LastEditedAt                                 time.Time
	ViewerDidAuthor, IsMinimized, AuthorCanPushToRepository bool
	Author, Editor                                          actor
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

func (g *github) threads(ctx context.Context, all lists) ([]Thread, error) {
	// A review says whether its author can push, even to someone who may not ask that.
	for _, review := range all.reviews {
		if review.Author.isPerson() {
			g.permissions[review.Author.Login] = permission{review.AuthorCanPushToRepository, time.Now()}
		}
	}
	whole := slices.Concat(all.comments, all.reviews)
	slices.SortStableFunc(whole, func(a, b commentNode) int { return a.CreatedAt.Compare(b.CreatedAt) })

	var threads []Thread
	for _, n := range append(all.threads, threadNode{Comments: page[commentNode]{Nodes: whole}}) {
		t := Thread{ID: n.id(), Path: n.Path, Line: cmp.Or(n.Line, n.OriginalLine), Outdated: n.IsOutdated, Resolved: n.IsResolved}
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
