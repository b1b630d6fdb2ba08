package program

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/proc"
)

// claude drives Claude Code.
var claude = builtin{
	name:    "claude",
	adapter: plan.AdapterClaude,
	install: "npm install -g @anthropic-ai/claude-code",
	signIn:  "run `claude auth login`, or set ANTHROPIC_API_KEY to a valid key",
	// It then still reports its cost, which is worth waiting for.
	stop: proc.Stop{Signal: syscall.SIGINT, Grace: 15 * time.Second},
	signedIn: func(ctx context.Context, _ Agent, env []string) bool {
		return anySet(env, "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN") ||
			succeeds(ctx, "", env, "claude", "auth", "status")
	},
	command:     claudeCommand,
	talk:        claudeTalk,
	interactive: claudeInteractive,
	mcpServers:  claudeServers,
}

func claudeInteractive(config plan.Agent, _ []string, id string) Invocation {
	args := []string{"claude"}
	if id != "" {
		args = append(args, "--resume="+id)
	}
	return Invocation{Args: append(args, modelAndArgs(config)...)}
}

func claudeCommand(config plan.Agent, req Request) (Invocation, error) {
	args := []string{"claude", "-p", "--input-format", "stream-json", "--output-format", "stream-json", "--verbose"}
	switch {
	case req.Resume != "":
		args = append(args, "--resume="+req.Resume)
	case !req.Keep:
		args = append(args, "--no-session-persistence")
	}
	var allowed []string
	// bypassPermissions would be simpler, but is refused to root.
	switch req.Access {
	case Write:
		args, allowed = append(args, "--permission-mode", "acceptEdits"), []string{"Bash"}
	case Execute:
		args, allowed = append(args, "--permission-mode", "dontAsk", "--tools", "Read,Grep,Glob,Bash"), []string{"Bash"}
	case Read:
		args = append(args, "--permission-mode", "dontAsk", "--tools", "Read,Grep,Glob")
	}
	for _, server := range req.MCP {
		allowed = append(allowed, "mcp__"+server)
	}
	if len(allowed) > 0 {
		args = append(args, "--allowedTools", strings.Join(allowed, ","))
	}
	// The flag would count what a resumed conversation has cost before.
	if req.MaxCostUSD > 0 && req.Resume == "" {
		args = append(args, "--max-budget-usd", strconv.FormatFloat(req.MaxCostUSD, 'f', -1, 64))
	}
	// It would wait for a background task after its answer, and then answer again.
	return Invocation{Args: append(args, modelAndArgs(config)...), Env: []string{"CLAUDE_CODE_DISABLE_BACKGROUND_TASKS=1"}}, nil
}

func claudeServers(ctx context.Context, config plan.Agent, req Request) []string {
	var names []string
	for _, arg := range config.Args {
		// The value of --mcp-config is JSON, or a file of it.
		value := strings.TrimPrefix(arg, "--mcp-config=")
		names = slices.Concat(names, serverNames([]byte(value)), serverNames(readSettings(req.Dir, value)))
	}
	for _, name := range req.MCP {
		if !slices.Contains(names, name) && succeeds(ctx, req.Dir, req.Env, "claude", "mcp", "get", name) {
			names = append(names, name)
		}
	}
	return names
}

type claudeEvent struct {
	Type    string `json:"type"`
	Subtype string `json:"subtype"`
	Session string `json:"session_id"`
	Message struct {
		ID      string      `json:"id"`
		Usage   claudeUsage `json:"usage"`
		Content []struct {
			Type  string          `json:"type"`
			Text  string          `json:"text"`
			ID    string          `json:"id"`
			Name  string          `json:"name"`
			Input json.RawMessage `json:"input"`
			// Of a tool's result.
			Call    string `json:"tool_use_id"`
			IsError bool   `json:"is_error"`
			Content string `json:"content"`
		} `json:"content"`
	} `json:"message"`

	// Of a command_lifecycle event, which says what has become of a user's message.
	Command string `json:"command_uuid"`
	State   string `json:"state"`

	RequestID string       `json:"request_id"`
	Request   claudeCall   `json:"request"`
	Response  claudeAnswer `json:"response"`

	Error       string `json:"error"`
	ErrorStatus int    `json:"error_status"`

	IsError        bool        `json:"is_error"`
	Result         string      `json:"result"`
	Errors         []string    `json:"errors"`
	APIErrorStatus int         `json:"api_error_status"`
	CostUSD        *float64    `json:"total_cost_usd"`
	Usage          claudeUsage `json:"usage"`
}

type claudeUsage struct {
	Input        int64 `json:"input_tokens"`
	Output       int64 `json:"output_tokens"`
	CacheRead    int64 `json:"cache_read_input_tokens"`
	CacheWritten int64 `json:"cache_creation_input_tokens"`
}

type claudeStream struct {
	*session
	promptID    string
	lastMessage string
	// settled is the usage of the turns that have had their result.
	settled job.Usage
}

func (c *claudeStream) take(event claudeEvent) {
	switch {
	case event.Type == "control_request":
		c.serve(event.RequestID, event.Request)
	case event.Type == "control_response":
		c.answered(event.Response)
	case event.Type == "command_lifecycle":
		c.receipt(event.Command, event.State)
	case event.Subtype == "init":
		c.conversation = event.Session
	case event.Subtype == "api_retry":
		c.retry(event)
	case event.Type == "assistant" && event.Error == "":
		c.assistant(event)
	case event.Type == "user":
		for _, block := range event.Message.Content {
			c.stepEnded(block.Call)
			if block.IsError {
				c.toolFailed(block.Content)
			}
		}
	case event.Type == "result":
		c.result(event)
	}
}

func (c *claudeStream) retry(event claudeEvent) {
	cause := "no answer from the service"
	if event.ErrorStatus != 0 {
		cause = fmt.Sprintf("HTTP %d (%s)", event.ErrorStatus, event.Error)
	}
	fault := classify(event.ErrorStatus, cause)
	if fault.Kind == Failure {
		fault.Kind = Outage
	}
	c.retrying(fault)
}

func (c *claudeStream) assistant(event claudeEvent) {
	// Each block of a message repeats its usage. The sum stands if no result comes.
	if event.Message.ID != c.lastMessage {
		c.lastMessage = event.Message.ID
		c.count(event.Message.Usage)
	}
	c.progress()
	for _, block := range event.Message.Content {
		switch block.Type {
		case "text":
			c.say(block.Text)
		case "tool_use":
			c.step(block.ID, block.Name, string(block.Input))
		}
	}
}

// count includes cached tokens in the input, as the other agents do.
func (c *claudeStream) count(used claudeUsage) {
	c.end.Usage.InputTokens += used.Input + used.CacheRead + used.CacheWritten
	c.end.Usage.OutputTokens += used.Output
	c.end.Usage.CachedTokens += used.CacheRead
}

func (c *claudeStream) result(event claudeEvent) {
	usage := &c.end.Usage
	if event.Usage != (claudeUsage{}) {
		usage.InputTokens, usage.OutputTokens, usage.CachedTokens = c.settled.InputTokens, c.settled.OutputTokens, c.settled.CachedTokens
		c.count(event.Usage)
	}
	c.settled = *usage
	if event.CostUSD != nil {
		c.cost(*event.CostUSD)
	}
	defer c.turnEnded()
	switch {
	case event.Subtype == "error_max_budget_usd":
		c.conclude(&Fault{Kind: CostLimit})
	case event.Subtype == "error_max_turns":
		c.conclude(&Fault{Kind: StepLimit})
	// An error keeps the subtype "success".
	case event.IsError || strings.HasPrefix(event.Subtype, "error"):
		c.conclude(new(classify(event.APIErrorStatus, cmp.Or(event.Result, strings.Join(event.Errors, "; "), "its result is marked as an error"))))
	default:
		c.end.Message = cmp.Or(event.Result, c.end.Message)
		c.conclude(nil)
	}
}
