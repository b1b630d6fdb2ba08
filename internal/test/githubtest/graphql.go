package githubtest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

type query struct {
	Query     string
	Variables struct {
		Owner, Name                        string
		Number                             int
		Threads, Comments, Reviews, Checks string // cursors
	}
}

func graphQLError(w http.ResponseWriter, kind, message string) {
	send(w, http.StatusOK, object{"errors": []object{{"type": kind, "message": message}}})
}

// graphQL knows orch's operations, by their names.
func (s *Server) graphQL(w http.ResponseWriter, r *http.Request) {
	var q query
	_ = json.NewDecoder(r.Body).Decode(&q) // it is then unexpected
	switch v := q.Variables; {
	case strings.HasPrefix(q.Query, "query Activity"):
		p := s.find(v.Owner+"/"+v.Name, v.Number)
		if p == nil || p.Head == "" {
			graphQLError(w, "NOT_FOUND", fmt.Sprintf("Could not resolve to a PullRequest with the number of %d.", v.Number))
			return
		}
		data := object{"repository": object{"pullRequest": s.activity(p, q, viewer(r))}}
		dropUnasked(data, word.FindAllString(q.Query, -1))
		send(w, http.StatusOK, object{"data": data})
	case strings.HasPrefix(q.Query, "query Templates"):
		send(w, http.StatusOK, object{"data": object{"repository": object{"pullRequestTemplates": s.templates}}})
	default:
		s.unexpected(w, r)
	}
}

var word = regexp.MustCompile(`\w+`)

// dropUnasked takes out the fields that a query does not name.
func dropUnasked(value any, asked []string) {
	switch v := value.(type) {
	case object:
		maps.DeleteFunc(v, func(name string, _ any) bool { return !slices.Contains(asked, name) })
		for _, field := range v {
			dropUnasked(field, asked)
		}
	case []object:
		for _, item := range v {
			dropUnasked(item, asked)
		}
	}
}

func (s *Server) activity(p *Pull, q query, viewer string) object {
	var threads, comments, reviews []object
	inThread := map[string][]object{}
	for _, c := range p.Comments {
		switch {
		case c.State == "PENDING" && c.Author != viewer:
		case c.Thread != "":
			inThread[c.Thread] = append(inThread[c.Thread], c.node(viewer))
			// A comment in a thread is part of a review, which need have no words.
			reviews = append(reviews, Comment{ID: "R" + c.ID, Author: c.Author, Bot: c.Bot, State: cmp.Or(c.State, "COMMENTED")}.node(viewer))
		case c.State != "":
			reviews = append(reviews, c.node(viewer))
		default:
			comments = append(comments, c.node(viewer))
		}
	}
	for _, c := range p.Comments {
		if nodes := inThread[c.ID]; nodes != nil {
			thread := object{"path": c.Path, "line": c.Line, "originalLine": c.Line, "isOutdated": c.Outdated, "isResolved": c.Resolved, "comments": object{"nodes": nodes}}
			thread["opening"] = object{"nodes": []object{{"fullDatabaseId": strings.TrimPrefix(c.ID, commentPrefix)}}}
			if c.Outdated {
				thread["line"] = nil
			}
			threads = append(threads, thread)
		}
	}
	v, head := q.Variables, s.head(p)
	commit := object{"oid": head, "statusCheckRollup": object{"contexts": page(s.checkNodes(head), v.Checks)}}
	pull := object{
		"url": p.URL, "state": p.State, "reviewDecision": nil, "mergeStateStatus": "UNKNOWN", "mergeCommit": object{"oid": p.mergeCommit},
		"headRefName": p.Head, "headRefOid": head, "headRepository": object{"nameWithOwner": p.HeadRepository},
		"baseRefName": p.Base, "baseRef": object{"target": object{"oid": s.tip(p.Repository, p.Base)}},
		"reviewThreads": page(threads, v.Threads), "comments": page(comments, v.Comments), "reviews": page(reviews, v.Reviews),
		"commits": object{"nodes": []object{{"commit": commit}}},
	}
	if p.Approved {
		pull["reviewDecision"] = "APPROVED"
	}
	return pull
}

func (c Comment) node(viewer string) object {
	node := object{
		"id": c.ID, "body": c.Body, "createdAt": c.created, "lastEditedAt": nil, "state": cmp.Or(c.State, "SUBMITTED"), "isMinimized": c.Hidden,
		"author": object{"__typename": "User", "login": c.Author}, "viewerDidAuthor": c.Author == viewer && !c.Bot,
		"authorAssociation": "MEMBER", "authorCanPushToRepository": c.Author != Outsider,
	}
	if c.Thread != "" {
		node["diffHunk"] = "@@ -0,0 +1 @@\n+the line"
	}
	if c.Bot {
		node["author"] = object{"__typename": "Bot", "login": c.Author}
	}
	if !c.Edited.IsZero() {
		node["lastEditedAt"], node["editor"] = c.Edited, node["author"]
	}
	if c.EditedByApp {
		node["editor"] = object{"__typename": "Bot", "login": "github-actions"}
	}
	return node
}

func (s *Server) checkNodes(commit string) (nodes []object) {
	for i, c := range s.checks {
		switch started := time.Unix(int64(i), 0); {
		case c.Commit != commit:
		case c.Log == "":
			nodes = append(nodes, object{"context": c.Name, "state": cmp.Or(c.Conclusion, "PENDING"), "description": c.Summary, "createdAt": started})
		default:
			node := object{
				"name": c.Name, "status": "COMPLETED", "conclusion": c.Conclusion, "summary": c.Summary, "startedAt": started, "databaseId": firstJob + i,
				"checkSuite": object{"workflowRun": object{"event": "pull_request", "workflow": object{"name": "CI"}}},
			}
			if c.Conclusion == "" {
				node["status"], node["conclusion"] = "IN_PROGRESS", nil
			}
			nodes = append(nodes, node)
		}
	}
	return nodes
}

// page returns the hundred nodes after cursor. An empty page has no cursor.
func page(nodes []object, cursor string) object {
	from, _ := strconv.Atoi(cursor)
	to := min(from+100, len(nodes))
	info := object{"hasNextPage": to < len(nodes), "endCursor": nil}
	if from < to {
		info["endCursor"] = strconv.Itoa(to)
	}
	return object{"pageInfo": info, "nodes": nodes[min(from, to):to]}
}

// InheritTemplate gives every repository a pull request template, as its owner's .github repository would.
func (s *Server) InheritTemplate(body string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.templates = []object{{"filename": "pull_request_template.md", "body": body}}
}
