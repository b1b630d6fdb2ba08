package git

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
)

// Object is a git object, whole.
type Object struct{ ID, Type, Data string }

// Objects reads objects through one git process. It is safe for concurrent use.
type Objects struct{ session }

// Objects returns a reader, which the caller must close.
func (r *Repo) Objects() *Objects {
	return &Objects{session{command: r.command("", words("cat-file", "--batch"))}}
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
