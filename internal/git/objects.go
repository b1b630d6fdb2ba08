package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"sync"
)

// Object is a git object, whole.
type Object struct{ ID, Type, Data string }

// Objects reads objects through one git process, which starts on first use, so
// that a read costs microseconds. It is safe for concurrent use.
type Objects struct {
	repo *Repo

	mu      sync.Mutex
	process *Process
	cancel  context.CancelFunc
}

// Objects returns a reader, which the caller must close.
func (r *Repo) Objects() *Objects { return &Objects{repo: r} }

// Read returns the object that rev names, or [ErrNotFound].
func (o *Objects) Read(ctx context.Context, rev string) (Object, error) {
	if strings.ContainsAny(rev, "\r\n\x00") {
		return Object{}, fmt.Errorf("%q: %w", rev, ErrNotFound)
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if err := ctx.Err(); err != nil {
		return Object{}, err
	}
	if o.process == nil {
		lifetime, cancel := context.WithCancel(context.WithoutCancel(ctx))
		process, err := o.repo.command("", words("cat-file", "--batch")).Start(lifetime)
		if err != nil {
			cancel()
			return Object{}, err
		}
		o.process, o.cancel = process, cancel
	}
	// In a partial clone, a read can wait for the network.
	stopWatching := context.AfterFunc(ctx, o.cancel)
	object, err := o.request(rev)
	if !stopWatching() || err != nil && !errors.Is(err, ErrNotFound) {
		exit := o.stop()
		return Object{}, fmt.Errorf("read %s: %w", rev, cmp.Or(ctx.Err(), exit, err))
	}
	return object, err
}

func (o *Objects) request(rev string) (Object, error) {
	if _, err := io.WriteString(o.process.In, rev+"\n"); err != nil {
		return Object{}, err
	}
	header, err := o.process.Out.ReadString('\n')
	if err != nil {
		return Object{}, err
	}
	if header == rev+" missing\n" || header == rev+" ambiguous\n" {
		return Object{}, fmt.Errorf("%s: %w", rev, ErrNotFound)
	}
	fields := strings.Fields(header)
	if len(fields) == 2 && fields[1] == "submodule" {
		return Object{}, fmt.Errorf("%s: %w", rev, ErrNotFound)
	}
	if len(fields) != 3 {
		return Object{}, fmt.Errorf("git cat-file answered %q", header)
	}
	size, err := strconv.Atoi(fields[2])
	if err != nil {
		return Object{}, fmt.Errorf("git cat-file answered %q", header)
	}
	data := make([]byte, size+1) // and a newline
	if _, err := io.ReadFull(o.process.Out, data); err != nil {
		return Object{}, err
	}
	return Object{ID: fields[0], Type: fields[1], Data: string(data[:size])}, nil
}

// Close ends the process.
func (o *Objects) Close() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.process == nil {
		return nil
	}
	return o.stop()
}

func (o *Objects) stop() error {
	defer o.cancel()
	process := o.process
	o.process = nil
	return process.Wait()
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
