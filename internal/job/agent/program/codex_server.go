package program

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/proc"
	"github.com/orch/orch/internal/text"
)

// This file is a client of `codex app-server`, which speaks JSON-RPC, one object to a line.

// codexOutgoing is a request, a notification or a refusal that orch sends.
type codexOutgoing struct {
	ID     json.RawMessage `json:"id,omitempty"`
	Method string          `json:"method,omitempty"`
	Params any             `json:"params,omitempty"`
	Error  *codexRefusal   `json:"error,omitempty"`
}

type codexRefusal struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
}

type codexThread struct {
	ID    string   `json:"threadId,omitempty"`
	Dir   string   `json:"cwd,omitempty"`
	Roots []string `json:"runtimeWorkspaceRoots"`
	Model string   `json:"model,omitempty"`
	// Sandbox is no setting, since a resumed thread would keep the one that it had.
	Sandbox      string `json:"sandbox"`
	Approval     string `json:"approvalPolicy"`
	Ephemeral    bool   `json:"ephemeral,omitempty"`
	ExcludeTurns bool   `json:"excludeTurns,omitempty"`
}

type codexTurn struct {
	Thread    string      `json:"threadId"`
	MessageID string      `json:"clientUserMessageId"`
	Input     []codexText `json:"input"`
}

type codexText struct {
	Type string `json:"type"`
	Text string `json:"text"`
}

// codexIncoming is a response, a notification or a request that the server sends.
type codexIncoming struct {
	ID     json.RawMessage `json:"id"`
	Method string          `json:"method"`
	Error  *codexRefusal   `json:"error"`
	Result struct {
		Thread struct {
			ID string `json:"id"`
		} `json:"thread"`
	} `json:"result"`
	Params struct {
		Thread    string     `json:"threadId"`
		Item      codexItem  `json:"item"`
		Error     codexError `json:"error"`
		WillRetry bool       `json:"willRetry"`
		Turn      struct {
			Status string     `json:"status"`
			Error  codexError `json:"error"`
		} `json:"turn"`
		Usage struct {
			Total codexTokens `json:"total"`
			Last  codexTokens `json:"last"`
		} `json:"tokenUsage"`
	} `json:"params"`
}

type codexItem struct {
	ID        string `json:"id"`
	Type      string `json:"type"`
	MessageID string `json:"clientId"`
	Text      string `json:"text"`
	Command   string `json:"command"`
	Tool      string `json:"tool"`
	Status    string `json:"status"`
	Output    string `json:"aggregatedOutput"`
	Changes   []struct {
		Path string `json:"path"`
		Kind struct {
			MovedTo string `json:"move_path"`
		} `json:"kind"`
	} `json:"changes"`
}

func (item codexItem) paths() (paths []string) {
	for _, change := range item.Changes {
		paths = append(paths, change.Path)
		if change.Kind.MovedTo != "" {
			paths = append(paths, change.Kind.MovedTo)
		}
	}
	return paths
}

type codexTokens struct {
	Input  int64 `json:"inputTokens"`
	Cached int64 `json:"cachedInputTokens"`
	Output int64 `json:"outputTokens"`
}

type codexError struct {
	Message string `json:"message"`
	Details string `json:"additionalDetails"`
	// Code is a name, or an object with one name that may hold an HTTP status.
	Code json.RawMessage `json:"codexErrorInfo"`
}

var codexFaults = map[string]FaultKind{
	"usageLimitExceeded": UsageLimit, "rateLimitExceeded": RateLimit, "unauthorized": SignIn,
	"serverOverloaded": Outage, "internalServerError": Outage, "flexUnavailable": Outage,
}

// fault goes by the error's code, and by its text only where that says nothing.
func (e codexError) fault() Fault {
	message := e.Message + text.After(": ", e.Details)
	var name string
	var statuses map[string]struct {
		Status int `json:"httpStatusCode"`
	}
	_, _ = json.Unmarshal(e.Code, &name), json.Unmarshal(e.Code, &statuses) // it is at most one of them
	if kind, known := codexFaults[name]; known {
		return Fault{kind, message}
	}
	for _, held := range statuses {
		return classify(held.Status, message)
	}
	return classify(0, message)
}

// promptID is the id under which the server knows the prompt.
const promptID = "prompt"

type codexClient struct {
	*session
	options codexOptions
	thread  string
	// awaited holds what takes the response to each open request, by its id.
	awaited  map[string]func(codexIncoming)
	requests int
	// started means that a turn has begun. Tokens that come before are a resumed conversation's.
	started bool
	totals  map[string]codexTokens // by thread
	counted map[string]bool        // the items; some are announced twice, some once
	warned  map[string]bool        // the paths out of scope
}

func codexTalk(s *session, config plan.Agent) func([]byte) {
	c := &codexClient{session: s, awaited: map[string]func(codexIncoming){}, totals: map[string]codexTokens{}, counted: map[string]bool{}, warned: map[string]bool{}}
	c.options, _ = parseCodexOptions(config) // with wrong ones it has not started
	// A thread's writable roots are among the experimental fields.
	hello := json.RawMessage(`{"clientInfo":{"name":"orch","version":"1"},"capabilities":{"experimentalApi":true}}`)
	c.require("initialize", hello, c.signIn)
	return decode(s, c.take)
}

func (c *codexClient) request(method string, params any, then func(codexIncoming)) {
	c.requests++
	id := strconv.Itoa(c.requests)
	c.awaited[id] = then
	c.input.send(codexOutgoing{ID: json.RawMessage(id), Method: method, Params: params})
}

// require sends a request without which the agent cannot start.
func (c *codexClient) require(method string, params any, then func(codexIncoming)) {
	c.request(method, params, func(response codexIncoming) {
		if response.Error == nil {
			then(response)
			return
		}
		fault := classify(0, response.Error.Message)
		if fault.Kind == Failure {
			fault.Kind = CannotStart
		}
		c.conclude(&fault)
		c.turnEnded()
	})
}

// signIn passes on the key, which the app server does not read by itself.
func (c *codexClient) signIn(response codexIncoming) {
	c.input.send(codexOutgoing{Method: "initialized"})
	if key := proc.Getenv(c.req.Env, codexKey); key != "" {
		c.require("account/login/start", map[string]string{"type": "apiKey", "apiKey": key}, c.openThread)
		return
	}
	c.openThread(response)
}

func (c *codexClient) openThread(codexIncoming) {
	thread := codexThread{Roots: []string{c.req.Dir}, Model: c.options.model, Sandbox: c.options.mode(c.req), Approval: "never", Ephemeral: !c.req.Keep}
	for _, dir := range slices.Concat(c.req.Writable, c.options.dirs) {
		if !filepath.IsAbs(dir) {
			dir = filepath.Join(c.req.Dir, dir)
		}
		thread.Roots = append(thread.Roots, dir)
	}
	method := "thread/start"
	if c.req.Resume != "" {
		method, thread.ID, thread.Dir, thread.ExcludeTurns = "thread/resume", c.req.Resume, c.req.Dir, true
	}
	c.require(method, thread, func(response codexIncoming) {
		c.thread, c.conversation = response.Result.Thread.ID, response.Result.Thread.ID
		c.require("turn/start", c.turn(promptID, c.req.Prompt), func(codexIncoming) {})
	})
}

func (c *codexClient) turn(id, message string) codexTurn {
	return codexTurn{Thread: c.thread, MessageID: id, Input: []codexText{{"text", message}}}
}

// tell uses turn/start, which joins a turn that is under way, and otherwise
// begins one. Unlike turn/steer, it cannot come too late.
func (c *codexClient) tell(m job.Message) {
	id := "message-" + strconv.Itoa(c.requests)
	c.expect(id, m)
	c.request("turn/start", c.turn(id, Wording(m)), func(response codexIncoming) {
		if response.Error != nil {
			c.drop(id)
		}
		c.queued(id)
	})
}

func (c *codexClient) take(in codexIncoming) {
	params := in.Params
	switch {
	case in.Method == "":
		if then, open := c.awaited[string(in.ID)]; open {
			delete(c.awaited, string(in.ID))
			then(in)
		}
	case in.ID != nil:
		const methodNotFound = -32601
		c.input.send(codexOutgoing{ID: in.ID, Error: &codexRefusal{methodNotFound, "nobody is there to answer"}})
	case in.Method == "thread/tokenUsage/updated":
		c.count(params.Thread, params.Usage.Total, params.Usage.Last)
	case params.Thread != c.thread: // of an agent that this one has started
	case in.Method == "item/started", in.Method == "item/completed":
		c.item(params.Item, in.Method == "item/completed")
	case in.Method == "error" && params.WillRetry:
		if fault := params.Error.fault(); fault.Kind != Failure {
			c.retrying(fault)
		}
	case in.Method == "turn/started":
		c.started = true
		c.turnBegan()
	case in.Method == "turn/completed" && params.Turn.Status == "completed":
		c.conclude(nil)
		c.turnEnded()
	case in.Method == "turn/completed":
		params.Turn.Error.Message = cmp.Or(params.Turn.Error.Message, "its turn was "+params.Turn.Status)
		c.conclude(new(params.Turn.Error.fault()))
		c.turnEnded()
	}
}

// count adds the tokens of one request. After an error the server repeats those of the last.
func (c *codexClient) count(thread string, total, last codexTokens) {
	if c.started && total != c.totals[thread] {
		c.end.Usage.Add(job.Usage{InputTokens: last.Input, CachedTokens: last.Cached, OutputTokens: last.Output})
	}
	c.totals[thread] = total
}

func (c *codexClient) item(item codexItem, completed bool) {
	switch item.Type {
	case "userMessage":
		// Only a server that gives receipts is sent messages, or it could be left waiting for ever.
		if item.MessageID == promptID && completed {
			c.listen(c.tell)
		}
		c.include(item.MessageID)
	case "agentMessage":
		if completed {
			c.say(item.Text)
		}
	case "reasoning", "plan":
		c.progress()
	case "hookPrompt", "contextCompaction", "functionCallOutput", "subAgentActivity":
	default:
		c.toolCall(item, completed)
	}
}

func (c *codexClient) toolCall(item codexItem, completed bool) {
	if !c.counted[item.ID] {
		c.counted[item.ID] = true
		c.step(item.ID, item.Type, cmp.Or(item.Command, item.Tool, strings.Join(item.paths(), " ")))
		c.warnOfStrays(item.paths())
	}
	if completed {
		c.stepEnded(item.ID)
	}
	if item.Status == "failed" {
		c.toolFailed(item.Output)
	}
}

// warnOfStrays tells the agent at once of an edit out of scope. To be asked before
// each edit, orch would have to approve each command, which lets it out of the sandbox.
func (c *codexClient) warnOfStrays(paths []string) {
	outside := slices.DeleteFunc(c.strays(paths...), func(path string) bool { return c.warned[path] })
	if len(outside) == 0 || c.closed || c.ended() {
		return
	}
	for _, path := range outside {
		c.warned[path] = true
	}
	warning := fmt.Sprintf("Undo your change to %s, which is out of your scope. %s", text.Paths(outside, 10), scopeAdvice)
	c.logf("< %s", warning)
	c.tell(job.Message{Text: warning})
}
