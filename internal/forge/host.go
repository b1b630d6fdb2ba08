package forge

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// Host is the service that keeps the pull requests and issues of one repository.
// [Forge.Connect] returns it.
type Host interface {
	// Find returns the open pull request of a branch of the push remote, or the zero Pull.
	Find(ctx context.Context, branch string) (Pull, error)
	// Open opens a pull request.
	Open(ctx context.Context, pr PullRequest) (Pull, error)
	// Edit changes an open pull request.
	Edit(ctx context.Context, number int, edit Edit) error
	// Templates returns the pull request templates of the default branch, or those that the repository inherits.
	Templates(ctx context.Context) ([]Template, error)
	// Issue reads an issue, which anybody may have written.
	Issue(ctx context.Context, number int) (Issue, error)

	// Read returns how a pull request stands, with all of its checks and comments.
	Read(ctx context.Context, number int) (Activity, error)
	// Log returns the part of a failed check's output that says why.
	Log(ctx context.Context, check Check) (string, error)
	// Reply comments in a thread or, if that is "" or others would not see it there, on the pull request as a whole.
	Reply(ctx context.Context, number int, thread, body string) error
}

// PullRequest is what to propose. Its branch has been pushed. A Body that is too long is cut.
type PullRequest struct {
	Branch, Title, Body string
	// Base is the branch to merge into; "" is the target.
	Base  string
	Draft bool
}

// Edit is a change to a pull request. What is empty stays as it is. Body
// holds what people have written, so it is never cut.
type Edit struct {
	Title string `json:"title,omitempty"`
	Body  string `json:"body,omitempty"`
	Base  string `json:"base,omitempty"`
}

// Pull is a pull request that exists.
type Pull struct {
	Number       int
	URL          string
	Branch, Base string
	Body         string
}

// Issue is an issue as it was opened, without its comments.
type Issue struct {
	Number           int
	URL, Title, Body string
	Closed           bool
}

// State is whether a pull request is still open.
type State string

// The states.
const (
	Open   State = "OPEN"
	Merged State = "MERGED"
	Closed State = "CLOSED"
)

// Activity is a pull request with what has happened on it.
type Activity struct {
	Pull
	State State
	// Remote holds Branch. It is "" if that is in somebody else's fork.
	Remote string
	// Head and BaseTip are where Branch and Base are. They can lag behind a push.
	Head, BaseTip string
	// MergeCommit is the commit of Base that a merged pull request came in with.
	MergeCommit string
	Approved    bool
	// NeedsBase says that it cannot be merged until it takes in Base.
	NeedsBase bool

	// Checks has the latest run of each check of Head.
	Checks []Check
	// Threads ends with the one that has no ID: the plain comments, and the reviews' own words.
	Threads []Thread
}

// Check is a check run or a commit status. One that neither has failed nor is
// pending has passed, or was skipped or cancelled.
type Check struct {
	Name            string
	Failed, Pending bool
	// Summary is what the check says of itself.
	Summary string
	// Job names its log, if the host keeps one.
	Job int64
}

// Thread is the comments on one place.
type Thread struct {
	ID   string
	Path string
	// Line is 0 for a whole file. If Outdated, the code has changed since, and Line is where it was.
	Line     int
	Outdated bool
	Resolved bool
	// Hunk is the part of the diff that ends in Line.
	Hunk     string
	Comments []Comment
}

// Comment is one comment, or the words of a review.
type Comment struct {
	ID, Author, Body string
	// Edited is when Body last changed, if it has.
	Edited time.Time
	// Trusted says that Author, and whoever last edited it, are people with write access. Own says that Author is who is signed in.
	Trusted, Own bool
	// Void says that it asks for nothing: it is unsent, hidden or dismissed, or it approves.
	Void bool
}

// UnavailableError means that gh cannot serve this repository, so a person has
// to open the pull request.
type UnavailableError struct{ Why string }

func (e *UnavailableError) Error() string { return e.Why }

// LimitError is a rate limit. No request may be sent for as long as Wait.
type LimitError struct{ Wait time.Duration }

func (e *LimitError) Error() string {
	return fmt.Sprintf("GitHub's rate limit is reached, and lifts in %s", e.Wait.Round(time.Second))
}

// ErrRefused is a request that would fail again.
var ErrRefused = errors.New("GitHub refused the request")
