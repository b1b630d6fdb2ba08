// Package modeltest is a scripted model on loopback, for tests that run the real
// claude, codex and gemini programs. It speaks the wire format of each.
package modeltest

import (
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/orch/orch/internal/test/orchtest"
)

// The tokens that every answer claims to have used.
const (
	InputTokens  = 100
	OutputTokens = 20
)

// Request is one call of the model.
type Request struct {
	// Text is every string in the conversation so far, the prompt among them.
	Text string
	// Turn counts the tool calls that the conversation already holds.
	Turn int
	// Model is the one asked for, and Bearer the key, where the request's body and header name them.
	Model, Bearer string
}

// Reply is what the model does next.
type Reply struct {
	text          string
	command       string
	background    bool
	path, content string
	status        int
}

// Say ends the conversation with a final message.
func Say(message string) Reply { return Reply{text: message} }

// Shell calls the agent's shell tool.
func Shell(command string) Reply { return Reply{command: command} }

// Background has Claude Code run a command as a background task.
func Background(command string) Reply { return Reply{command: command, background: true} }

// Write calls the agent's tool for writing a file; path is relative to the worktree.
func Write(path, content string) Reply { return Reply{path: path, content: content} }

// Refuse answers with an HTTP error.
func Refuse(status int, message string) Reply { return Reply{status: status, text: message} }

// Exhausted says that the account has used up its allowance for the day.
func Exhausted() Reply { return Refuse(http.StatusTooManyRequests, exhausted) }

const exhausted = "You have reached your usage limit, which resets at 5pm"

// Script decides the replies. The server never calls it twice at once.
type Script func(Request) Reply

// Turn returns the reply for the request's turn; the last one repeats.
func Turn(r Request, replies ...Reply) Reply { return replies[min(r.Turn, len(replies)-1)] }

// Server is a running model.
type Server struct {
	URL string

	mu       sync.Mutex
	script   Script
	requests []Request
	answered int
}

// New starts a server that ends with the test. It is also the agents' proxy, so
// that a call to any other host fails the test and goes nowhere.
func New(t testing.TB, script Script) *Server {
	t.Helper()
	s := &Server{script: script}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Host != "" {
			t.Errorf("an agent tried to reach %s", r.URL.Host)
			w.WriteHeader(http.StatusForbidden)
			return
		}
		s.serve(w, r)
	}))
	t.Cleanup(server.Close)
	s.URL = server.URL
	return s
}

// Down returns a server that does not listen.
func Down(t testing.TB) *Server {
	t.Helper()
	return &Server{URL: "http://" + orchtest.Address(t)}
}

// Requests returns the calls so far.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// Tokens returns the sums of what the server has claimed.
func (s *Server) Tokens() (input, output int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return int64(s.answered * InputTokens), int64(s.answered * OutputTokens)
}

// dialect is the wire format of one service.
type dialect struct {
	path         string // what the URL's path ends in
	conversation string // the key of the request's messages
	toolResult   string // occurs once in a request for each tool call so far
	answer       func(w io.Writer, id int, reply Reply)
	refusal      func(status int, message string) string
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	dialects := []dialect{anthropic(), openAI(), google()}
	i := slices.IndexFunc(dialects, func(d dialect) bool { return strings.HasSuffix(r.URL.Path, d.path) })
	var body map[string]json.RawMessage
	if i < 0 || json.NewDecoder(r.Body).Decode(&body) != nil {
		http.NotFound(w, r)
		return
	}
	d := dialects[i]
	var conversation any
	_ = json.Unmarshal(body[d.conversation], &conversation) // none is an empty one
	var text strings.Builder
	flatten(&text, conversation)
	id, reply := s.next(Request{
		Text: text.String(), Turn: strings.Count(string(body[d.conversation]), d.toolResult),
		Model: strings.Trim(string(body["model"]), `"`), Bearer: strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "),
	})

	if reply.status != 0 {
		w.Header().Set("Content-Type", "application/json")
		if reply.text == exhausted {
			w.Header().Set("X-Should-Retry", "false")
		}
		w.WriteHeader(reply.status)
		_, _ = io.WriteString(w, d.refusal(reply.status, reply.text))
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	d.answer(w, id, reply)
}

func (s *Server) next(r Request) (id int, reply Reply) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests = append(s.requests, r)
	if reply = s.script(r); reply.status == 0 {
		s.answered++
	}
	return len(s.requests), reply
}

func flatten(text *strings.Builder, value any) {
	switch value := value.(type) {
	case string:
		text.WriteString(value + "\n")
	case []any:
		for _, item := range value {
			flatten(text, item)
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			flatten(text, value[key])
		}
	}
}
