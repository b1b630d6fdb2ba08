package temporal

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"sync"
	"sync/atomic"

	"github.com/orch/orch/internal/job/remote"
)

// relay is the coordinator's end: it turns requests into workflows, and their
// histories into events.
type relay struct {
	*connection
	// heard is set by each sign of life from a machine, and cleared by watch.
	heard atomic.Bool

	mu     sync.Mutex
	output *json.Encoder
	stops  map[string]func() // of the jobs that it follows, by ticket name
}

// Relay speaks the protocol of package remote until input ends. Jobs that are
// under way then go on, for a later relay to take up.
func Relay(ctx context.Context, input io.Reader, output io.Writer) error {
	decoder := json.NewDecoder(input)
	var hello remote.Hello
	if err := decoder.Decode(&hello); err != nil {
		return fmt.Errorf("this command is for orch to start: %w", err)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	requests := make(chan remote.Request)
	go func() {
		defer cancel()
		for {
			var request remote.Request
			if decoder.Decode(&request) != nil {
				return
			}
			requests <- request
		}
	}()

	r := &relay{output: json.NewEncoder(output), stops: map[string]func(){}}
	if err := r.connect(ctx, hello); err != nil {
		r.emit(remote.Event{Done: true, Error: err.Error()})
		<-ctx.Done()
		return nil // orch has been told
	}
	defer r.Close()
	r.emit(remote.Event{Done: true})
	go r.watch(ctx)
	for {
		select {
		case request := <-requests:
			r.take(ctx, request)
		case <-ctx.Done():
			return nil
		}
	}
}

func (r *relay) connect(ctx context.Context, hello remote.Hello) (err error) {
	if hello.Protocol != remote.Protocol {
		return fmt.Errorf("orch speaks protocol %d and orch-temporal %d: install both from the same release", hello.Protocol, remote.Protocol)
	}
	server := Server{Address: hello.Address, Namespace: hello.Namespace, TaskQueue: hello.TaskQueue}
	r.connection, err = dial(ctx, server, slog.New(slog.DiscardHandler))
	if err == nil && hello.NeedMachine {
		return r.findMachine(ctx)
	}
	return err
}

func (r *relay) take(ctx context.Context, request remote.Request) {
	if request.Told {
		go r.signalTold(ctx, request.Ticket)
		return
	}
	name := request.Ticket.Name()
	r.mu.Lock()
	defer r.mu.Unlock()
	if stop := r.stops[name]; stop != nil {
		if request.Stop {
			stop()
		}
		return
	}
	wanted, stop := context.WithCancel(ctx)
	r.stops[name] = stop
	if request.Stop {
		stop()
	}
	go func() {
		defer stop()
		f := &follower{relay: r, ticket: request.Ticket, wanted: wanted}
		receipt, err := f.follow(ctx)
		last := remote.Event{Name: name, Progress: remote.Progress{Receipt: receipt}, Done: true}
		if err != nil {
			last.Error = err.Error()
		}
		r.mu.Lock()
		delete(r.stops, name)
		r.mu.Unlock()
		r.emit(last)
	}()
}

// emit can fail only if orch has gone, which ends the input too.
func (r *relay) emit(event remote.Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	_ = r.output.Encode(event)
}
