package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/orch/orch/internal/git/refname"
)

// Object is a git object, whole.
type Object struct{ ID, Type, Data string }

// Objects reads objects through one git process. It is safe for concurrent use.
type Objects struct{ session }

// Objects returns a reader, which the caller must close.
func (r *Repo) Objects() *Objects {
	return &Objects{session{command: r.command("", words("cat-file", "--batch"))}}
}

// ObjectsThroughLinks is [Repo.Objects], where "REV:PATH" follows symbolic links. One that
// leads to nothing in that tree is not found.
func (r *Repo) ObjectsThroughLinks() *Objects {
	return &Objects{session{command: r.command("", words("cat-file", "--batch", "--follow-symlinks"))}}
}

// Read returns the object that rev names, or [ErrNotFound].
func (o *Objects) Read(ctx context.Context, rev string) (object Object, err error) {
	if strings.ContainsAny(rev, "\r\n\x00") {
		return Object{}, fmt.Errorf("%q: %w", rev, ErrNotFound)
	}
	err = o.ask(ctx, func(p *Process) (err error) {
		object, err = p.readObject(rev)
		return err
	})
	if err != nil {
		return Object{}, fmt.Errorf("read %s: %w", rev, err)
	}
	if object.ID == "" {
		return Object{}, fmt.Errorf("%s: %w", rev, ErrNotFound)
	}
	return object, nil
}

// readObject asks git cat-file for rev. The object is zero if there is none.
func (p *Process) readObject(rev string) (Object, error) {
	header, err := p.request(rev + "\n")
	if err != nil {
		return Object{}, err
	}
	fields := strings.Fields(header)
	if header == rev+" missing" || header == rev+" ambiguous" || len(fields) == 2 && fields[1] == "submodule" {
		return Object{}, nil
	}
	size, err := strconv.Atoi(header[strings.LastIndexByte(header, ' ')+1:])
	if err != nil {
		return Object{}, fmt.Errorf("git cat-file answered %q", header)
	}
	data := make([]byte, size+1) // and a newline
	_, err = io.ReadFull(p.Out, data)
	if len(fields) == 2 { // why a link cannot be followed, such as "dangling SIZE"
		return Object{}, err
	}
	return Object{ID: fields[0], Type: fields[1], Data: string(data[:size])}, err
}

// Commit is a commit as it is stored: no graft or shallow boundary hides a parent.
type Commit struct {
	ID, Tree string
	Parents  []string
	Author   string // "Name <email> seconds zone"
	Encoding string // of Author and Message; "" is UTF-8
	Message  string
}

// Commit returns the commit that rev names, or [ErrNotFound].
func (o *Objects) Commit(ctx context.Context, rev string) (Commit, error) {
	object, err := o.Read(ctx, rev+"^{commit}")
	if errors.Is(err, ErrNotFound) {
		return Commit{}, fmt.Errorf("%s: %w", rev, ErrNotFound)
	} else if err != nil {
		return Commit{}, err
	}
	headers, message, _ := strings.Cut(object.Data, "\n\n")
	c := Commit{ID: object.ID, Message: message}
	for i, header := range strings.Split(headers, "\n") {
		// Like git, take the tree from the first line and parents from the next.
		switch key, value, _ := strings.Cut(header, " "); {
		case key == "tree" && i == 0:
			c.Tree = value
		case key == "parent" && i == len(c.Parents)+1:
			c.Parents = append(c.Parents, value)
		case key == "author":
			c.Author = value
		case key == "encoding":
			c.Encoding = value
		}
	}
	return c, nil
}

// ErrNotFound means that a revision names nothing. Any other failure to look
// one up is a different error.
var ErrNotFound = errors.New("no such revision")

// Resolve returns the id of the object that rev names.
func (r *Repo) Resolve(ctx context.Context, rev string) (string, error) {
	id, err := r.command("resolve "+rev, words("rev-parse", "--verify", "--quiet", "--end-of-options", rev)).Line(ctx)
	if Exited(err, 1) {
		return "", fmt.Errorf("%s: %w", strings.TrimSuffix(rev, "^{commit}"), ErrNotFound)
	}
	return id, err
}

// ResolveCommit returns the id of the commit that rev names.
func (r *Repo) ResolveCommit(ctx context.Context, rev string) (string, error) {
	return r.Resolve(ctx, rev+"^{commit}")
}

// Lookup resolves many revisions with one command. The id of one that names
// nothing is "".
func (r *Repo) Lookup(ctx context.Context, revs ...string) ([]string, error) {
	return r.describe(ctx, "%(objectname)", revs)
}

// Sizes returns the size in bytes of each object, all of which must exist.
func (r *Repo) Sizes(ctx context.Context, ids ...string) ([]int64, error) {
	answers, err := r.describe(ctx, "%(objectsize)", ids)
	sizes := make([]int64, len(answers))
	for i, answer := range answers {
		if sizes[i], err = strconv.ParseInt(answer, 10, 64); err != nil {
			return nil, fmt.Errorf("%s: %w", ids[i], ErrNotFound)
		}
	}
	return sizes, err
}

// describe returns one field of each object, or "" if it is missing.
func (r *Repo) describe(ctx context.Context, field string, revs []string) ([]string, error) {
	if len(revs) == 0 {
		return nil, nil
	}
	answers, err := r.command("look up objects", words("cat-file", "--buffer", "--batch-check="+field)).feed(revs, "\n").lines(ctx)
	if err != nil {
		return nil, err
	}
	if len(answers) != len(revs) {
		return nil, fmt.Errorf("git cat-file: %d answers to %d names", len(answers), len(revs))
	}
	for i, answer := range answers {
		if strings.Contains(answer, " ") { // "NAME missing"
			answers[i] = ""
		}
	}
	return answers, nil
}

// CommitNamed resolves a name as a plan means it, preferring a local branch, or returns "".
func (r *Repo) CommitNamed(ctx context.Context, name string) (string, error) {
	ids, err := r.Lookup(ctx, refname.Branch(name), name+"^{commit}")
	return cmp.Or(ids...), err
}

// Exist reports whether each of revs names an object.
func (r *Repo) Exist(ctx context.Context, revs ...string) (bool, error) {
	ids, err := r.Lookup(ctx, revs...)
	return err == nil && !slices.Contains(ids, ""), err
}
