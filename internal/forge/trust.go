package forge

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/orch/orch/internal/text"
)

// actor is an account. It is zero for one that has been deleted.
type actor struct {
	Kind  string `json:"__typename"`
	Login string
}

// isPerson is false for an app, which may have the name of a person.
func (a actor) isPerson() bool { return a.Kind == "User" }

// permission is whether somebody had write access, when that was last seen.
type permission struct {
	write bool
	seen  time.Time
}

// trusts reports whether the words of c are those of people with write access. An app
// can edit anybody's comment, with what it has been told by anybody.
func (g *github) trusts(ctx context.Context, c commentNode) (bool, error) {
	byAuthor, err := g.mayWrite(ctx, c.Author)
	if !byAuthor || c.Editor == (actor{}) {
		return byAuthor, err
	}
	return g.mayWrite(ctx, c.Editor)
}

// mayWrite reports whether who is a person with write access. A comment's authorAssociation
// would not say: a MEMBER or a COLLABORATOR may only be allowed to read.
func (g *github) mayWrite(ctx context.Context, who actor) (bool, error) {
	if !who.isPerson() {
		return false, nil
	}
	if known := g.permissions[who.Login]; time.Since(known.seen) < 10*time.Minute {
		return known.write, nil
	}
	var found struct{ Permission string }
	err := g.call(ctx, http.MethodGet, g.path("collaborators/%s/permission", url.PathEscape(who.Login)), nil, &found)
	if err != nil && !errors.Is(err, ErrRefused) { // only those who can push may ask
		return false, fmt.Errorf("ask whether %s has write access: %w", text.Line(who.Login), err)
	}
	write := found.Permission == "admin" || found.Permission == "write" // which "maintain" is reported as
	g.permissions[who.Login] = permission{write, time.Now()}
	return write, nil
}
