package program

import (
	"cmp"

	"github.com/google/uuid"

	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/plan"
)

// This file speaks the control protocol of Claude Code's SDK, on the program's
// standard input. Its hooks call orch there, so no file enters the worktree.

// The hooks.
const (
	// scopeHook holds each edit, while orch looks at its path.
	scopeHook = "scope"
	// costHook holds each further request to the model, while orch asks what the
	// conversation has cost. Unasked, the program tells that only at the end.
	costHook = "cost"
)

// The ids of orch's first requests. Each later one has that of the hook call that it holds.
const (
	openingID     = "open"
	earlierCostID = "earlier"
)

// claudeInput is a line of Claude Code's standard input.
type claudeInput struct {
	Type      string         `json:"type"`
	UUID      string         `json:"uuid,omitempty"`
	Message   claudePrompt   `json:"message,omitzero"`
	RequestID string         `json:"request_id,omitempty"`
	Request   claudeRequest  `json:"request,omitzero"`
	Response  claudeResponse `json:"response,omitzero"`
}

type claudePrompt struct {
	Role    string `json:"role"`
	Content string `json:"content"`
}

// claudeRequest is what orch asks of the program, and claudeAnswer what it gets back.
type claudeRequest struct {
	Subtype string                  `json:"subtype"`
	Hooks   map[string][]claudeHook `json:"hooks,omitempty"`
	// SkipBehaviors spares get_usage a scan of the user's transcripts.
	SkipBehaviors bool `json:"skip_behaviors,omitempty"`
}

type claudeHook struct {
	Matcher   string   `json:"matcher,omitempty"`
	Callbacks []string `json:"hookCallbackIds"`
}

type claudeAnswer struct {
	RequestID string `json:"request_id"`
	Response  struct {
		Session struct {
			CostUSD *float64 `json:"total_cost_usd"`
		} `json:"session"`
	} `json:"response"`
}

// claudeCall is what the program asks of orch, and claudeResponse what it gets back.
type claudeCall struct {
	Hook  string `json:"callback_id"`
	Input struct {
		Tool struct {
			File     string `json:"file_path"`
			Notebook string `json:"notebook_path"`
		} `json:"tool_input"`
	} `json:"input"`
}

type claudeResponse struct {
	Subtype   string `json:"subtype"`
	RequestID string `json:"request_id"`
	Error     string `json:"error,omitempty"`
	Response  struct {
		Denial claudeDenial `json:"hookSpecificOutput,omitzero"`
	} `json:"response"`
}

type claudeDenial struct {
	Event    string `json:"hookEventName"`
	Decision string `json:"permissionDecision"`
	Reason   string `json:"permissionDecisionReason"`
}

func claudeTalk(s *session, _ plan.Agent) func([]byte) {
	c := &claudeStream{session: s}
	hooks := map[string][]claudeHook{}
	if s.req.Allows != nil {
		hooks["PreToolUse"] = []claudeHook{{Matcher: "Write|Edit|MultiEdit|NotebookEdit", Callbacks: []string{scopeHook}}}
	}
	if s.req.MaxCostUSD > 0 {
		hooks["PostToolBatch"] = []claudeHook{{Callbacks: []string{costHook}}}
	}
	c.ask(openingID, claudeRequest{Subtype: "initialize", Hooks: hooks})
	if s.req.Resume != "" {
		c.askCost(earlierCostID)
	}
	c.promptID = c.prompt(s.req.Prompt)
	return decode(s, c.take)
}

func (c *claudeStream) prompt(text string) (id string) {
	id = uuid.NewString()
	c.input.send(claudeInput{Type: "user", UUID: id, Message: claudePrompt{Role: "user", Content: text}})
	return id
}

func (c *claudeStream) ask(id string, request claudeRequest) {
	c.input.send(claudeInput{Type: "control_request", RequestID: id, Request: request})
}

func (c *claudeStream) askCost(id string) {
	c.ask(id, claudeRequest{Subtype: "get_usage", SkipBehaviors: true})
}

func (c *claudeStream) respond(response claudeResponse) {
	c.input.send(claudeInput{Type: "control_response", Response: response})
}

// receipt takes word of what has become of the prompt or a message.
func (c *claudeStream) receipt(id, state string) {
	switch {
	case state == "queued":
		c.queued(id)
	case state == "started" && id == c.promptID:
		// Only a program that gives receipts is sent messages, or it could be left waiting for ever.
		c.listen(func(m job.Message) { c.expect(c.prompt(Wording(m)), m) })
	case state == "started":
		c.turnBegan()
		c.include(id)
	default:
		c.drop(id)
	}
}

func (c *claudeStream) serve(id string, call claudeCall) {
	switch call.Hook {
	case costHook:
		c.askCost(id)
	case scopeHook:
		response := claudeResponse{Subtype: "success", RequestID: id}
		if why := c.refuseWrite(cmp.Or(call.Input.Tool.File, call.Input.Tool.Notebook)); why != "" {
			response.Response.Denial = claudeDenial{Event: "PreToolUse", Decision: "deny", Reason: why}
		}
		c.respond(response)
	default:
		c.respond(claudeResponse{Subtype: "error", RequestID: id, Error: "nobody is there to answer"})
	}
}

func (c *claudeStream) answered(answer claudeAnswer) {
	cost := answer.Response.Session.CostUSD
	switch answer.RequestID {
	case openingID:
		return
	case earlierCostID:
		c.earlierCost = *cmp.Or(cost, new(0.0))
		return
	}
	if cost != nil {
		c.spent(*cost)
	} else {
		c.end.Unmetered = true
	}
	if !c.ended() {
		c.respond(claudeResponse{Subtype: "success", RequestID: answer.RequestID})
	}
}
