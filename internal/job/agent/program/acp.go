package program

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"os"

	acp "github.com/coder/acp-go-sdk"

	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/proc"
	"github.com/orch/orch/internal/text"
)

// runACP is a client of the Agent Client Protocol, for one session.
func runACP(ctx context.Context, config plan.Agent, req Request) (Ending, error) {
	// A real pipe, since no goroutine that copies could tell when to stop.
	stdin, toAgent, err := os.Pipe()
	if err != nil {
		return Ending{}, err
	}
	defer toAgent.Close()
	fromAgent, stdout := io.Pipe()
	ctx, s := newSession(ctx, req)
	client := &acpClient{session: s, known: map[acp.ToolCallId]acpCall{}, replaying: req.Resume != ""}
	conn := acp.NewConnection(client.handle, toAgent, fromAgent)
	client.conn = conn
	conn.SetLogger(slog.New(slog.DiscardHandler))

	running, hangUp := context.WithCancel(ctx)
	talked := make(chan struct{})
	go func() {
		defer close(talked)
		defer hangUp()
		client.converse(ctx, config.Model)
		_ = fromAgent.Close()
	}()
	stderr, endStderr := req.Masker.Capture(req.Log, stderrKept)
	code, _ := proc.Run(running, proc.Command{
		Args: shell(config.ACP, config.Args), Start: req.Start, Dir: req.Dir, Env: req.Env,
		Stdin: stdin, Stdout: stdout, Stderr: io.MultiWriter(stderr, s.lines(s.noticeRetry)),
	})
	// In this order, a write that fails is known to be for want of an agent.
	_ = stdout.Close()
	<-conn.Done()
	_ = stdin.Close()
	<-talked
	if client.answered {
		code = 0 // it was orch that hung up
	}
	return s.finish(code, endStderr()), nil
}

type acpClient struct {
	*session
	conn     *acp.Connection
	id       acp.SessionId
	known    map[acp.ToolCallId]acpCall // the tool calls so far
	answered bool
	// replaying means that the agent is repeating a stored conversation.
	replaying bool
	// steers means that the agent takes a message into a turn that is under way.
	steers bool
}

type acpCall struct {
	kind  acp.ToolKind
	paths []string
}

// acpAnswer is the response to a prompt. Gemini CLI reports tokens in a place of its own.
type acpAnswer struct {
	StopReason acp.StopReason `json:"stopReason"`
	Usage      *acp.Usage     `json:"usage"`
	Meta       struct {
		Quota struct {
			Tokens struct {
				Input  int64 `json:"input_tokens"`
				Output int64 `json:"output_tokens"`
			} `json:"token_count"`
		} `json:"quota"`
	} `json:"_meta"`
}

func (c *acpClient) converse(ctx context.Context, model string) {
	var answer acpAnswer
	err := c.open(ctx, model)
	opened := err == nil
	if opened {
		answer, err = c.promptUntilDone(ctx)
	}
	select {
	case <-c.conn.Done():
		if err != nil {
			return // it died, and its exit status says more
		}
	default:
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.answered = true
	if err == nil {
		c.take(answer)
	} else {
		c.conclude(acpFault(err, opened))
	}
}

// acpAbilities is the response to initialize.
type acpAbilities struct {
	Capabilities struct {
		Loads bool `json:"loadSession"`
	} `json:"agentCapabilities"`
	Meta struct {
		Steering struct {
			Supported bool `json:"supported"`
		} `json:"steering"`
	} `json:"_meta"`
}

func (c *acpClient) open(ctx context.Context, model string) error {
	able, err := acp.SendRequest[acpAbilities](c.conn, ctx, acp.AgentMethodInitialize, acp.InitializeRequest{ProtocolVersion: acp.ProtocolVersionNumber})
	if err != nil {
		return err
	}
	if c.id, err = c.openSession(ctx); err != nil {
		return err
	}
	c.mu.Lock()
	c.steers, c.replaying = able.Meta.Steering.Supported, false
	if able.Capabilities.Loads {
		c.conversation = string(c.id)
	}
	c.mu.Unlock()
	if model == "" {
		return nil
	}
	// The protocol has had two ways to choose a model.
	session := string(c.id)
	if c.conn.SendRequestNoResult(ctx, acp.AgentMethodSessionSetConfigOption, map[string]string{"sessionId": session, "configId": "model", "value": model}) != nil {
		return c.conn.SendRequestNoResult(ctx, "session/set_model", map[string]string{"sessionId": session, "modelId": model})
	}
	return nil
}

func (c *acpClient) openSession(ctx context.Context) (acp.SessionId, error) {
	if id := acp.SessionId(c.req.Resume); id != "" {
		return id, c.conn.SendRequestNoResult(ctx, acp.AgentMethodSessionLoad, acp.LoadSessionRequest{SessionId: id, Cwd: c.req.Dir, McpServers: acpServers(c.req)})
	}
	created, err := acp.SendRequest[acp.NewSessionResponse](c.conn, ctx, acp.AgentMethodSessionNew, acp.NewSessionRequest{Cwd: c.req.Dir, McpServers: acpServers(c.req)})
	return created.SessionId, err
}

// acpServers hands the agent those of the repository's MCP servers that the task requires.
func acpServers(req Request) []acp.McpServer {
	handed, listed := []acp.McpServer{}, servers(readSettings(req.Dir, projectServers))
	for _, name := range req.MCP {
		server := listed[name]
		env, headers := []acp.EnvVariable{}, []acp.HttpHeader{}
		for key, value := range server.Env {
			env = append(env, acp.EnvVariable{Name: key, Value: value})
		}
		for key, value := range server.Headers {
			headers = append(headers, acp.HttpHeader{Name: key, Value: value})
		}
		switch {
		case server.URL == "":
			handed = append(handed, acp.McpServer{Stdio: &acp.McpServerStdio{Name: name, Command: server.Command, Args: append([]string{}, server.Args...), Env: env}})
		case server.Type == "sse":
			handed = append(handed, acp.McpServer{Sse: &acp.McpServerSseInline{Type: "sse", Name: name, Url: server.URL, Headers: headers}})
		default:
			handed = append(handed, acp.McpServer{Http: &acp.McpServerHttpInline{Type: "http", Name: name, Url: server.URL, Headers: headers}})
		}
	}
	return handed
}

func acpFault(err error, opened bool) *Fault {
	refusal, ok := errors.AsType[*acp.RequestError](err)
	if !ok {
		refusal = &acp.RequestError{Message: err.Error()}
	}
	message := refusal.Message
	if len(refusal.Data) > 0 {
		message += " " + string(refusal.Data)
	}
	fault := classify(0, message)
	switch {
	case fault.Kind != Failure:
	case refusal.Code == acp.NewAuthRequired(nil).Code:
		fault.Kind = SignIn
	case !opened:
		fault.Kind = CannotStart
	default:
		fault = classify(max(0, refusal.Code), message) // some pass on the HTTP status
	}
	return &fault
}

// count adds the tokens of one prompt.
func (c *acpClient) count(answer acpAnswer) {
	used := job.Usage{InputTokens: answer.Meta.Quota.Tokens.Input, OutputTokens: answer.Meta.Quota.Tokens.Output}
	if told := answer.Usage; told != nil {
		used = job.Usage{InputTokens: told.InputTokens, OutputTokens: told.OutputTokens, CachedTokens: *cmp.Or(told.CachedReadTokens, new(int64))}
	}
	c.end.Usage.Add(used)
}

func (c *acpClient) take(answer acpAnswer) {
	switch answer.StopReason {
	case acp.StopReasonEndTurn:
		c.conclude(nil)
	case acp.StopReasonMaxTurnRequests:
		c.conclude(&Fault{StepLimit, "it reached a limit of its own"})
	default:
		c.conclude(&Fault{Failure, "it stopped with the reason " + string(answer.StopReason)})
	}
}

// handle serves the agent's calls. It is offered neither files nor terminals,
// so it uses its own, inside the sandbox.
func (c *acpClient) handle(_ context.Context, method string, params json.RawMessage) (any, *acp.RequestError) {
	c.mu.Lock()
	defer c.mu.Unlock()
	defer c.active()
	switch method {
	case acp.ClientMethodSessionUpdate:
		var notice acp.SessionNotification
		if json.Unmarshal(params, &notice) == nil {
			c.update(notice.Update)
		}
		return nil, nil
	case acp.ClientMethodSessionRequestPermission:
		var ask acp.RequestPermissionRequest
		if err := json.Unmarshal(params, &ask); err != nil {
			return nil, acp.NewInvalidParams(err.Error())
		}
		return acp.RequestPermissionResponse{Outcome: c.permit(ask)}, nil
	}
	return nil, acp.NewMethodNotFound(method)
}

func (c *acpClient) update(u acp.SessionUpdate) {
	costs := u.UsageUpdate != nil && u.UsageUpdate.Cost != nil && u.UsageUpdate.Cost.Currency == "USD"
	switch {
	case c.replaying && costs:
		c.earlierCost = u.UsageUpdate.Cost.Amount
	case c.replaying:
	case costs:
		c.spent(u.UsageUpdate.Cost.Amount)
	case u.AgentMessageChunk != nil && u.AgentMessageChunk.Content.Text != nil:
		c.sayMore(u.AgentMessageChunk.Content.Text.Text)
	case u.AgentThoughtChunk != nil:
		c.progress()
	case u.ToolCall != nil:
		c.call(u.ToolCall.ToolCallId, u.ToolCall.Kind, u.ToolCall.Title, u.ToolCall.Locations)
	case u.ToolCallUpdate != nil:
		if status, _ := u.ToolCallUpdate.Status.Value(); status == acp.ToolCallStatusCompleted || status == acp.ToolCallStatusFailed {
			c.stepEnded(string(u.ToolCallUpdate.ToolCallId))
		}
	}
}

// call counts a tool call once, whether it is first announced or first asked for,
// and returns all that is known of it.
func (c *acpClient) call(id acp.ToolCallId, kind acp.ToolKind, title string, locations []acp.ToolCallLocation) acpCall {
	call, seen := c.known[id]
	if !seen {
		c.step(string(id), string(kind), title)
	}
	call.kind = cmp.Or(kind, call.kind)
	if len(locations) > 0 {
		call.paths = text.Each(locations, func(l acp.ToolCallLocation) string { return l.Path })
	}
	c.known[id] = call
	return call
}

func (c *acpClient) permit(ask acp.RequestPermissionRequest) acp.RequestPermissionOutcome {
	kind, _ := ask.ToolCall.Kind.Value()
	title, _ := ask.ToolCall.Title.Value()
	locations, _ := ask.ToolCall.Locations.Value()
	call := c.call(ask.ToolCall.ToolCallId, kind, title, locations)

	needs, inScope := Write, true
	switch call.kind {
	case acp.ToolKindRead, acp.ToolKindSearch, acp.ToolKindThink, acp.ToolKindFetch:
		needs = Read
	case acp.ToolKindExecute:
		needs = Execute
	case acp.ToolKindEdit, acp.ToolKindDelete, acp.ToolKindMove:
		inScope = c.refuseWrite(call.paths...) == "" // the protocol has no place for the reason
	}
	// Never "always", which an agent may remember beyond this session.
	answer := acp.PermissionOptionKindRejectOnce
	if needs <= c.req.Access && inScope && !c.ended() {
		answer = acp.PermissionOptionKindAllowOnce
	}
	for _, option := range ask.Options {
		if option.Kind == answer {
			return acp.NewRequestPermissionOutcomeSelected(option.OptionId)
		}
	}
	return acp.NewRequestPermissionOutcomeCancelled()
}
