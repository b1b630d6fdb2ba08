package remote

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/job"
)

// What a job is told travels like its order: sealed, through the git remote. Its
// machine only hears that there is something to fetch.

// passOn sends what is said to the job, until ctx ends. If a message does not
// arrive, the run has the worker go on with it afterwards.
func (c *remoteJob) passOn(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case message := <-c.out.Inbox:
			if err := c.pushTold(ctx, message); err == nil {
				send(c.relay, Request{Ticket: c.ticket, Told: true})
			} else if ctx.Err() == nil {
				c.opts.Warn(fmt.Sprintf("%s gets a message only once its job has ended: %v", c.job.Worker.ID, err))
			}
		}
	}
}

func (c *remoteJob) pushTold(ctx context.Context, message job.Message) error {
	name := toldRef + string(message.ID)
	id, err := c.writeOnce(ctx, name, func() (string, error) { return writeMessage(ctx, c.repo, c.ticket, message) })
	if err != nil {
		return err
	}
	// Cut short, the push could arrive after the run has swept the git remote.
	return c.gitRemote.push(context.WithoutCancel(ctx), git.RefUpdate{Ref: remoteRefs(c.ticket.Name()) + name, New: id})
}

// readTold returns the messages among a job's refs that it has not returned before, oldest first.
func (d *delivery) readTold(ctx context.Context, refs map[string]string) ([]job.Message, error) {
	byNumber := func(a, b string) int { return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b)) }
	var messages []job.Message
	for _, name := range slices.SortedFunc(maps.Keys(refs), byNumber) {
		if !strings.HasPrefix(name, toldRef) || d.read[name] {
			continue
		}
		message, err := readMessage[job.Message](ctx, d.objects, d.ticket, refs[name])
		if err != nil {
			return messages, err
		}
		d.read[name], messages = true, append(messages, message)
	}
	return messages, nil
}

// listen puts what the job is told in inbox, until ctx ends.
func (d *delivery) listen(ctx context.Context, inbox chan<- job.Message) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-d.told:
		}
		// Cut short, a fetch could leave a ref locked.
		refs, fetchErr := d.fetch(context.WithoutCancel(ctx))
		messages, readErr := d.readTold(ctx, refs)
		if err := cmp.Or(fetchErr, readErr); err != nil && ctx.Err() == nil {
			d.opts.Log.Warn("could not read a message", "job", d.ticket.Name(), "error", err)
		}
		for _, message := range messages {
			select {
			case inbox <- message:
			case <-ctx.Done():
				return
			}
		}
	}
}
