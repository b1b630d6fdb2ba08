package program

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/orch/orch/internal/text"
)

// session keeps account of an agent that streams events, and stops it when it
// goes over a limit. Its methods are called with mu held.
type session struct {
	req    Request
	cancel context.CancelFunc
	// ended reports whether the agent has been told to stop, after which what
	// it says of its own ending does not count.
	ended func() bool

	mu  sync.Mutex
	end Ending
	// concluded means that the agent said how it ended.
	concluded bool
	// finished means that the ending has been returned.
	finished bool
	// giveUp runs while the agent keeps retrying its service.
	giveUp *time.Timer
	// pieces takes a message that comes in pieces to the log.
	pieces io.WriteCloser
	// input is the standard input of a built-in agent.
	input *input
	// calls are the tool calls under way, oldest first.
	calls []toolCall
	// earlierCost is what a resumed conversation had cost before this run.
	earlierCost float64

	// conversation is the id to announce when the model next answers.
	conversation string
	messages
}

type toolCall struct{ id, description string }

func newSession(ctx context.Context, req Request) (context.Context, *session) {
	ctx, cancel := context.WithCancel(ctx)
	s := &session{req: req, cancel: cancel, ended: func() bool { return ctx.Err() != nil }}
	s.done = ctx.Done()
	for _, m := range req.Told {
		s.included = append(s.included, m.ID)
	}
	return ctx, s
}

func (s *session) logf(format string, args ...any) {
	s.endPieces()
	// The log's owner learns of a full disk when it closes the log.
	_, _ = fmt.Fprintln(s.req.Log, s.req.Masker.String(fmt.Sprintf(format, args...)))
}

func (s *session) endPieces() {
	if s.pieces != nil {
		_, _ = io.WriteString(s.pieces, "\n")
		_ = s.pieces.Close()
		s.pieces = nil
	}
}

// stop ends the agent. The first cause stands.
func (s *session) stop(fault Fault) {
	if !s.ended() {
		s.end.Fault = &fault
		s.cancel()
	}
}

// progress notes that the service answers.
func (s *session) progress() {
	if s.finished { // an ACP agent's last notices may come late
		return
	}
	s.end.Progressed = true
	s.deliver()
	if s.conversation != "" && s.req.Keep {
		s.req.Conversing(s.conversation)
		s.conversation = ""
	}
	if s.giveUp != nil && !s.ended() {
		s.giveUp.Stop()
		s.giveUp, s.end.Fault = nil, nil
	}
}

// say takes a message of the agent, which is final unless another follows.
func (s *session) say(message string) {
	s.progress()
	s.end.Message = message
	s.logf("%s", message)
}

// sayMore takes the next piece of a message.
func (s *session) sayMore(piece string) {
	s.progress()
	s.end.Message += piece
	if s.pieces == nil {
		s.pieces = s.req.Masker.Writer(s.req.Log)
	}
	_, _ = io.WriteString(s.pieces, piece)
}

// step counts a tool call. An agent may use all of its steps and still answer.
func (s *session) step(id, tool, detail string) {
	if s.ended() {
		return
	}
	s.progress()
	s.end.Message = ""
	if s.req.MaxSteps > 0 && s.end.Usage.Steps >= s.req.MaxSteps {
		s.stop(Fault{Kind: StepLimit})
		return
	}
	s.end.Usage.Steps++
	call := toolCall{id, tool + " " + s.excerpt(detail)}
	s.calls = append(s.calls, call)
	s.logf("> %s", call.description)
}

// stepEnded notes that a tool call has its result.
func (s *session) stepEnded(id string) {
	s.calls = slices.DeleteFunc(s.calls, func(call toolCall) bool { return call.id == id })
}

// active passes on a sign of life.
func (s *session) active() {
	tool := ""
	if len(s.calls) > 0 {
		tool = s.calls[len(s.calls)-1].description
	}
	s.req.Active(tool)
}

// cost takes what the conversation has cost so far.
func (s *session) cost(totalUSD float64) {
	s.end.Usage.CostUSD = new(max(0, totalUSD-s.earlierCost))
}

// spent is cost for an agent that is about to spend more. It stops the agent if
// the shared budget is used up.
func (s *session) spent(totalUSD float64) {
	s.cost(totalUSD)
	if s.req.Affords != nil && !s.req.Affords(*s.end.Usage.CostUSD) {
		s.stop(Fault{Kind: CostLimit})
	}
}

func (s *session) toolFailed(output string) { s.logf("  failed: %s", s.excerpt(output)) }

func (s *session) excerpt(long string) string {
	return text.Clip(text.Line(strings.TrimSpace(s.req.Masker.String(long))), 400)
}

// retrying notes that the agent is about to try its service again. That keeps
// its conversation, so it is left to, until patience runs out.
func (s *session) retrying(fault Fault) {
	// Error output may come late.
	if s.concluded {
		return
	}
	s.logf("! %s", fault.Text)
	if fault.Kind == SignIn || fault.Kind == UsageLimit {
		s.stop(fault)
	}
	if s.ended() || s.giveUp != nil && s.end.Fault != nil && s.end.Fault.Kind == fault.Kind {
		return
	}
	if s.giveUp != nil {
		s.giveUp.Stop()
	}
	s.end.Fault = &fault
	var timer *time.Timer
	timer = time.AfterFunc(s.req.Patience(fault.Kind), func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.giveUp == timer {
			s.end.GaveUp = true
			s.stop(fault)
		}
	})
	s.giveUp = timer
}

// noticeRetry reads a line of error output, where Gemini CLI announces retries.
func (s *session) noticeRetry(line []byte) {
	if bytes.HasPrefix(line, []byte("Attempt ")) {
		if fault := classify(0, string(line)); fault.Kind != Failure {
			s.retrying(fault)
		}
	}
}

// conclude takes the agent's own result; fault is nil for success.
func (s *session) conclude(fault *Fault) {
	if !s.ended() {
		s.end.Fault, s.concluded = fault, true
	}
}

// finish returns the ending, given how the program exited.
func (s *session) finish(code int, stderr string) Ending {
	defer s.listening.Wait()
	s.mu.Lock()
	defer s.mu.Unlock()
	defer s.cancel()
	s.finished = true
	s.endPieces()
	if s.giveUp != nil {
		s.giveUp.Stop()
		s.giveUp = nil
	}
	if s.end.Fault != nil || s.ended() || s.concluded && code == 0 {
		return s.end
	}
	fault := classify(0, cmp.Or(stderr, "it printed no error"))
	if fault.Kind == Failure && !s.end.Progressed && !s.concluded {
		fault.Kind = CannotStart
	}
	if !s.concluded || fault.Kind == Failure {
		fault.Text = fmt.Sprintf("exit status %d without a result: %s", code, fault.Text)
	}
	s.end.Fault = &fault
	return s.end
}
