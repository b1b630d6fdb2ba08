package githubtest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// call is a request about one repository, with the fields that any may send.
type call struct {
	Title, Body, Base, Head, State string
	HeadRepo                       string `json:"head_repo"`
	Draft                          bool
	Path                           string
	Line                           int
	Name, Conclusion               string
	Commit                         string `json:"head_sha"`
	Output                         struct{ Summary, Text string }

	w          http.ResponseWriter
	r          *http.Request
	repository string
	pull       *Pull // if the path has a number
}

func (s *Server) routes() *http.ServeMux {
	mux := http.NewServeMux()
	mux.HandleFunc("/", s.unexpected)
	mux.HandleFunc("POST /graphql", s.graphQL)
	for route, handle := range map[string]func(call){
		"GET ":                          func(c call) { send(c.w, http.StatusOK, object{"full_name": c.repository}) },
		"GET /pulls":                    s.listPulls,
		"POST /pulls":                   s.openPull,
		"PATCH /pulls/{number}":         editPull,
		"PUT /pulls/{number}/merge":     s.mergePull,
		"POST /pulls/{number}/comments": s.postComment,
		"POST /pulls/{number}/comments/{id}/replies": s.postReply,
		"POST /issues":                          s.openIssue,
		"GET /issues/{number}":                  func(c call) { send(c.w, http.StatusOK, c.pull.rest()) },
		"POST /issues/{number}/comments":        s.postComment,
		"POST /check-runs":                      s.postCheck,
		"GET /collaborators/{login}/permission": permission,
		"GET /actions/jobs/{job}/logs":          s.jobLog,
	} {
		mux.HandleFunc(strings.Replace(route, " ", " /repos/{owner}/{name}", 1), func(w http.ResponseWriter, r *http.Request) {
			c := call{w: w, r: r, repository: r.PathValue("owner") + "/" + r.PathValue("name")}
			_ = json.NewDecoder(r.Body).Decode(&c) // most have no body
			number, _ := strconv.Atoi(r.PathValue("number"))
			c.pull = s.find(c.repository, number)
			switch _, err := os.Stat(s.Dir(c.repository)); {
			case err != nil, number != 0 && c.pull == nil:
				refuse(w, http.StatusNotFound, "Not Found")
			case utf8.RuneCountInString(c.Body) > 65536:
				c.invalid("body is too long (maximum is 65536 characters)")
			default:
				handle(c)
			}
		})
	}
	return mux
}

func (c call) invalid(why string) {
	send(c.w, http.StatusUnprocessableEntity, object{"message": "Validation Failed", "errors": []object{{"code": "custom", "message": why}}})
}

func (s *Server) find(repository string, number int) *Pull {
	if number < 1 || number > len(s.pulls) || s.pulls[number-1].Repository != repository {
		return nil
	}
	return s.pulls[number-1]
}

func (p *Pull) rest() object {
	o := object{
		"number": p.Number, "html_url": p.URL, "title": p.Title, "body": p.Body, "state": strings.ToLower(p.State), "user": object{"login": Teammate},
		"head": object{"ref": p.Head, "repo": object{"full_name": p.HeadRepository}}, "base": object{"ref": p.Base},
	}
	if p.Head != "" {
		o["pull_request"] = object{}
	}
	return o
}

func (s *Server) listPulls(c call) {
	owner, branch, _ := strings.Cut(c.r.URL.Query().Get("head"), ":")
	found := []object{}
	for _, p := range s.pulls {
		// GitHub ignores a head that has no owner.
		fits := branch == "" || p.Head == branch && strings.HasPrefix(p.HeadRepository, owner+"/")
		if p.Repository == c.repository && p.State == "OPEN" && p.Head != "" && fits {
			found = append(found, p.rest())
		}
	}
	send(c.w, http.StatusOK, found)
}

func (s *Server) openPull(c call) {
	p := Pull{Repository: c.repository, HeadRepository: c.repository, Base: c.Base, Head: c.Head, Title: c.Title, Body: c.Body, Draft: c.Draft}
	if owner, branch, ok := strings.Cut(c.Head, ":"); ok {
		p.Head, p.HeadRepository = branch, cmp.Or(c.HeadRepo, owner+"/"+c.r.PathValue("name"))
	}
	same := func(o *Pull) bool {
		return o.State == "OPEN" && o.HeadRepository == p.HeadRepository && o.Head == p.Head && o.Base == p.Base
	}
	switch {
	case p.Title == "" || s.head(&p) == "" || s.tip(p.Repository, p.Base) == "":
		c.invalid("title, head or base is invalid")
	case slices.ContainsFunc(s.pulls, same):
		c.invalid("A pull request already exists for " + c.Head + ".")
	default:
		send(c.w, http.StatusCreated, s.add(p).rest())
	}
}

func (s *Server) openIssue(c call) {
	send(c.w, http.StatusCreated, s.add(Pull{Repository: c.repository, Title: c.Title, Body: c.Body}).rest())
}

func editPull(c call) {
	p := c.pull
	p.Title, p.Body, p.Base, p.State = cmp.Or(c.Title, p.Title), cmp.Or(c.Body, p.Body), cmp.Or(c.Base, p.Base), cmp.Or(strings.ToUpper(c.State), p.State)
	send(c.w, http.StatusOK, p.rest())
}

func (s *Server) mergePull(c call) {
	if commit := s.squash(c.pull); commit != "" {
		send(c.w, http.StatusOK, object{"sha": commit, "merged": true})
		return
	}
	refuse(c.w, http.StatusMethodNotAllowed, "Pull Request is not mergeable")
}

func (s *Server) postComment(c call) {
	send(c.w, http.StatusCreated, object{"node_id": s.comment(c.pull, Comment{Author: viewer(c.r), Body: c.Body, Path: c.Path, Line: c.Line})})
}

func (s *Server) postReply(c call) {
	thread, author := commentPrefix+c.r.PathValue("id"), viewer(c.r)
	switch {
	case !slices.ContainsFunc(c.pull.Comments, func(o Comment) bool { return o.Thread == thread }):
		refuse(c.w, http.StatusNotFound, "Not Found")
	case slices.ContainsFunc(c.pull.Comments, func(o Comment) bool { return o.Author == author && o.State == "PENDING" }):
		c.invalid("user_id can only have one pending review per pull request")
	default:
		send(c.w, http.StatusCreated, object{"node_id": s.comment(c.pull, Comment{Thread: thread, Author: author, Body: c.Body})})
	}
}

// postCheck takes a branch for a commit too, and the output's text for a job's log.
func (s *Server) postCheck(c call) {
	commit := cmp.Or(s.tip(c.repository, c.Commit), c.Commit)
	s.checks = append(s.checks, Check{Commit: commit, Name: c.Name, Conclusion: strings.ToUpper(c.Conclusion), Summary: c.Output.Summary, Log: c.Output.Text})
	send(c.w, http.StatusCreated, object{"head_sha": commit})
}

func permission(c call) {
	switch {
	case viewer(c.r) == Outsider:
		refuse(c.w, http.StatusForbidden, "Must have push access to view collaborator permission.")
	case c.r.PathValue("login") == Outsider:
		send(c.w, http.StatusOK, object{"permission": "read", "role_name": "triage"})
	default:
		send(c.w, http.StatusOK, object{"permission": "write", "role_name": "maintain"})
	}
}

// firstJob is an id of the size that GitHub's have.
const firstJob = 100_000_000_000

// jobLog redirects, as GitHub does, to a log that has times, colours and the job's cleaning up.
func (s *Server) jobLog(c call) {
	if c.r.URL.RawQuery == "" {
		http.Redirect(c.w, c.r, c.r.URL.Path+"?signed", http.StatusFound)
		return
	}
	job, _ := strconv.Atoi(c.r.PathValue("job"))
	if job -= firstJob; job < 0 || job >= len(s.checks) {
		refuse(c.w, http.StatusNotFound, "Not Found")
		return
	}
	c.w.Header().Set("Content-Type", "text/plain")
	for line := range strings.Lines("\x1b[36;1mmake test\x1b[0m\n" + s.checks[job].Log + "\n##[error]Process completed with exit code 1.\nPost job cleanup.\n") {
		fmt.Fprint(c.w, "2026-01-02T03:04:05.6789012Z ", line)
	}
}
