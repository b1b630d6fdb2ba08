package plan

import "cmp"

// PullRequest says how the result is proposed. What is empty, orch chooses.
type PullRequest struct {
	Title  string `json:"title,omitempty"`
	Branch string `json:"branch,omitempty" is:"branch"`
	Draft  bool   `json:"draft,omitempty"`
	// Stack opens one pull request for each worker, on top of those that it depends on.
	Stack bool `json:"stack,omitempty"`
}

// Or returns p, with what other sets and p does not.
func (p PullRequest) Or(other PullRequest) PullRequest {
	return PullRequest{
		Title: cmp.Or(p.Title, other.Title), Branch: cmp.Or(p.Branch, other.Branch),
		Draft: p.Draft || other.Draft, Stack: p.Stack || other.Stack,
	}
}
