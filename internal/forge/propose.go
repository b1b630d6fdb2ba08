package forge

import (
	"cmp"
	"context"
)

// Proposal is a branch that has been pushed, with what to say of it.
type Proposal struct {
	// Base is the branch to merge into. If it is "", a new pull request's is the target, and an open one keeps its own.
	Branch, Base string
	Title        string
	// Retitle gives Title to a pull request that is open, too.
	Retitle bool
	Body    Body
	Draft   bool
	// TemplateFrom is the commit in which to look for a template.
	TemplateFrom string
}

// Proposed is the pull request that a [Proposal] has.
type Proposed struct {
	URL string
	// Updated says that it was open already.
	Updated bool
	// Note is for the person, or "".
	Note string
}

// Propose opens the pull request or, if the branch has an open one, brings that up to date.
func (f *Forge) Propose(ctx context.Context, p Proposal) (Proposed, error) {
	base, fork := f.projects(ctx)
	if base.host == "" {
		return f.proposeWithoutHost(ctx, p)
	}
	host, err := f.connect(ctx, base, fork)
	if err != nil {
		return Proposed{}, err
	}
	pull, err := host.Find(ctx, p.Branch)
	if err != nil {
		return Proposed{}, err
	}
	if pull.Number != 0 {
		return Proposed{URL: pull.URL, Updated: true}, update(ctx, host, pull, p)
	}
	var note string
	template, err := f.template(ctx, host, p.TemplateFrom)
	if err != nil {
		note = "its body is in no template: " + err.Error()
	}
	pull, err = host.Open(ctx, PullRequest{Branch: p.Branch, Base: p.Base, Title: p.Title, Body: p.Body.fill(template), Draft: p.Draft})
	return Proposed{URL: pull.URL, Note: note}, err
}

func update(ctx context.Context, host Host, pull Pull, p Proposal) error {
	var edit Edit
	if body := p.Body.renew(pull.Body); body != pull.Body {
		edit.Body = body
	}
	if cmp.Or(p.Base, pull.Base) != pull.Base {
		edit.Base = p.Base
	}
	if p.Retitle {
		edit.Title = p.Title
	}
	if edit == (Edit{}) {
		return nil
	}
	return host.Edit(ctx, pull.Number, edit)
}
