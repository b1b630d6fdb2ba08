package program

// Claude Code prints its cost only at the end. To share a budget, orch speaks the
// control protocol of its SDK: a hook holds it before each further request to the
// model, while orch asks what it has cost and then lets it go on, or stops it.

const turnHook = "PostToolBatch"

// claudeInput is a line of Claude Code's standard input.
type claudeInput struct {
	Type      string         `json:"type"`
	Message   claudePrompt   `json:"message,omitzero"`
	RequestID string         `json:"request_id,omitempty"`
	Request   claudeRequest  `json:"request,omitzero"`
	Response  claudeResponse `json:"response,omitzero"`
}

type claudePrompt struct {
	Role    string `json:"role"`
	Content string `json:"content"`
}

type claudeRequest struct {
	Subtype string                  `json:"subtype"`
	Hooks   map[string][]claudeHook `json:"hooks,omitempty"`
	// SkipBehaviors spares get_usage a scan of the user's transcripts.
	SkipBehaviors bool `json:"skip_behaviors,omitempty"`
}

type claudeHook struct {
	Callbacks []string `json:"hookCallbackIds"`
}

type claudeResponse struct {
	Subtype   string `json:"subtype"`
	RequestID string `json:"request_id"`
	Error     string `json:"error,omitempty"`
	Response  struct {
		Session struct {
			CostUSD *float64 `json:"total_cost_usd"`
		} `json:"session,omitzero"`
	} `json:"response"`
}

// openingID is the id of the first request. Each later one has that of the hook call that it holds.
const openingID = "open"

func claudeOpening(in *input, prompt string) {
	hooks := map[string][]claudeHook{turnHook: {{Callbacks: []string{"cost"}}}}
	in.send(claudeInput{Type: "control_request", RequestID: openingID, Request: claudeRequest{Subtype: "initialize", Hooks: hooks}})
	in.send(claudeInput{Type: "user", Message: claudePrompt{Role: "user", Content: prompt}})
}

func (c *claudeStream) control(event claudeEvent) {
	switch answer := event.Response; {
	case event.Type == "result":
		c.input.close()
	case event.Type == "control_request" && event.Request.Subtype == "hook_callback":
		c.input.send(claudeInput{Type: "control_request", RequestID: event.RequestID, Request: claudeRequest{Subtype: "get_usage", SkipBehaviors: true}})
	case event.Type == "control_request":
		c.input.send(claudeInput{Type: "control_response", Response: claudeResponse{Subtype: "error", RequestID: event.RequestID, Error: "nobody is there to answer"}})
	case event.Type == "control_response" && answer.RequestID != openingID:
		c.endTurn(answer)
	}
}

func (c *claudeStream) endTurn(usage claudeResponse) {
	if cost := usage.Response.Session.CostUSD; cost != nil {
		c.spent(*cost)
	} else {
		c.end.Unmetered = true
	}
	if !c.ended() {
		c.input.send(claudeInput{Type: "control_response", Response: claudeResponse{Subtype: "success", RequestID: usage.RequestID}})
	}
}
