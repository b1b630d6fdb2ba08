package remote

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"

	"github.com/orch/orch/internal/proc"
)

const relayProgram = "orch-temporal"

// relay is a running `orch-temporal relay`. It ends when its input does, and
// leaves the jobs running.
type relay struct {
	troubles chan string
	ended    chan struct{}
	err      error // why it ended

	writing sync.Mutex
	input   io.WriteCloser

	listeners sync.Map // ticket name → listener
}

type listener struct {
	events chan Event
	gone   chan struct{}
}

func findRelay() (string, error) {
	if self, err := os.Executable(); err == nil {
		if path, err := exec.LookPath(filepath.Join(filepath.Dir(self), relayProgram)); err == nil {
			return path, nil
		}
	}
	path, err := exec.LookPath(relayProgram)
	if err != nil {
		return "", errors.New("`remote` needs the program orch-temporal, beside orch or on PATH: " +
			"orch's packages hold it, and so does `go install ./cmd/orch-temporal` in orch's source")
	}
	return path, nil
}

// startRelay returns once the relay has reached Temporal.
func startRelay(ctx context.Context, hello Hello) (*relay, error) {
	path, err := findRelay()
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(path, "relay") //nolint:noctx // it must outlast an interruption, to stop the jobs
	stderr := proc.NewTail(4 << 10)
	cmd.Stderr, cmd.SysProcAttr = stderr, &syscall.SysProcAttr{Setsid: true}
	r := &relay{troubles: make(chan string, 16), ended: make(chan struct{})}
	if r.input, err = cmd.StdinPipe(); err != nil {
		return nil, err
	}
	output, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	answers, stopListening := r.listen("")
	defer stopListening()
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("start %s: %w", path, err)
	}
	go func() {
		defer close(r.ended)
		r.distribute(output)
		_ = r.input.Close()
		_ = output.Close()
		_ = cmd.Wait() // its state says it all
		r.err = fmt.Errorf("%s ended: %s", path, strings.TrimSpace(cmd.ProcessState.String()+"\n"+stderr.String()))
	}()

	send(r, hello)
	select {
	case answer := <-answers:
		if answer.Error == "" {
			return r, nil
		}
		err = errors.New(answer.Error)
	case <-r.ended:
		err = r.err
	case <-ctx.Done():
		err = ctx.Err()
	}
	r.close()
	return nil, err
}

func (r *relay) distribute(output io.Reader) {
	for decoder := json.NewDecoder(output); ; {
		var event Event
		if decoder.Decode(&event) != nil {
			return
		}
		if event.Trouble != "" {
			select {
			case r.troubles <- event.Trouble:
			default:
			}
		} else if found, ok := r.listeners.Load(event.Name); ok {
			l := found.(listener)
			select {
			case l.events <- event:
			case <-l.gone:
			}
		}
	}
}

// listen returns the events of the ticket with the given name.
func (r *relay) listen(name string) (events <-chan Event, stop func()) {
	l := listener{events: make(chan Event, 256), gone: make(chan struct{})}
	r.listeners.Store(name, l)
	return l.events, func() {
		r.listeners.Delete(name)
		close(l.gone)
	}
}

// send can fail only if the relay has ended, which r.ended tells.
func send[T Hello | Request](r *relay, message T) {
	r.writing.Lock()
	defer r.writing.Unlock()
	_ = json.NewEncoder(r.input).Encode(message)
}

func (r *relay) close() {
	_ = r.input.Close()
	<-r.ended
}
