package githubtest

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// Pull is a pull request or, without a Head, an issue.
type Pull struct {
	Number int
	URL    string
	// Repository has Base, and HeadRepository has Head. Each is owner/name.
	Repository, HeadRepository string
	Base, Head                 string
	Title, Body                string
	Draft, Approved            bool
	// State is OPEN, CLOSED or MERGED.
	State    string
	Comments []Comment

	mergeCommit, lastHead string
}

// Comment is a comment in a thread, which its Path starts or its Thread continues;
// a review, which has a State; or else a plain comment.
type Comment struct {
	// ID is given by the server. That of a thread is its first comment's.
	ID, Thread   string
	Author, Body string
	Path         string
	Line         int
	// State is that of a review, or PENDING in a thread.
	State              string
	Resolved, Outdated bool
	Hidden, Bot        bool
	Edited             time.Time
	// EditedByApp says that an app, and not its author, has last edited it.
	EditedByApp bool

	created time.Time
}

// Check is a job of GitHub Actions if it has a Log, and else a commit status.
type Check struct {
	Commit, Name string
	// Conclusion is such as FAILURE, or "" while it runs.
	Conclusion   string
	Summary, Log string
}

// Add adds a pull request or an issue to acme/shop, unless it names another repository.
func (s *Server) Add(p Pull) (number int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.add(p).Number
}

func (s *Server) add(p Pull) *Pull {
	kind := "pull"
	if p.Head == "" {
		kind = "issues"
	}
	p.Number, p.State, p.Repository = len(s.pulls)+1, cmp.Or(p.State, "OPEN"), cmp.Or(p.Repository, "acme/shop")
	p.URL, p.HeadRepository = fmt.Sprintf("http://%s/%s/%s/%d", Host, p.Repository, kind, p.Number), cmp.Or(p.HeadRepository, p.Repository)
	s.pulls = append(s.pulls, &p)
	return &p
}

// Pulls returns the pull requests, in the order of opening.
func (s *Server) Pulls() (pulls []Pull) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, p := range s.pulls {
		if p.Head != "" {
			pulls = append(pulls, *p)
			pulls[len(pulls)-1].Comments = slices.Clone(p.Comments)
		}
	}
	return pulls
}

// Change lets change do what it will to a pull request.
func (s *Server) Change(number int, change func(*Pull)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change(s.pulls[number-1])
}

// Comment adds comments all at once, and returns the id of the last.
func (s *Server) Comment(number int, comments ...Comment) (id string) {
	s.Change(number, func(p *Pull) {
		for _, c := range comments {
			id = s.comment(p, c)
		}
	})
	return id
}

// commentPrefix leads a comment's id in GraphQL. The number after it is its id in REST.
const commentPrefix = "C_"

func (s *Server) comment(p *Pull, c Comment) string {
	s.lastID++
	c.ID, c.created = fmt.Sprint(commentPrefix, s.lastID), time.Now()
	if c.Path != "" {
		c.Thread = c.ID
	}
	p.Comments = append(p.Comments, c)
	return c.ID
}

// Check adds a run of a check.
func (s *Server) Check(c Check) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.checks = append(s.checks, c)
}

// Squash merges a pull request as one commit, and deletes its branch. It
// returns the commit, or "" if there is a conflict.
func (s *Server) Squash(number int) (commit string) {
	s.Change(number, func(p *Pull) { commit = s.squash(p) })
	return commit
}

func (s *Server) squash(p *Pull) string {
	tree := s.git(p.Repository, "merge-tree", "--write-tree", p.Base, s.head(p))
	if tree == "" {
		return ""
	}
	p.lastHead = s.head(p)
	p.State, p.mergeCommit = "MERGED", s.git(p.Repository, "commit-tree", "-p", p.Base, "-m", fmt.Sprintf("%s (#%d)", p.Title, p.Number), tree)
	s.git(p.Repository, "update-ref", "refs/heads/"+p.Base, p.mergeCommit)
	s.git(p.HeadRepository, "update-ref", "-d", "refs/heads/"+p.Head)
	for _, above := range s.pulls { // GitHub does so when the branch is deleted
		if above.State == "OPEN" && above.Repository == p.HeadRepository && above.Base == p.Head {
			above.Base = p.Base
		}
	}
	return p.mergeCommit
}

func (s *Server) head(p *Pull) string { return cmp.Or(p.lastHead, s.tip(p.HeadRepository, p.Head)) }

func (s *Server) tip(repository, branch string) string {
	return s.git(repository, "rev-parse", "--verify", "refs/heads/"+branch)
}
