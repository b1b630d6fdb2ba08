package program

import (
	"cmp"
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"

	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/proc"
)

// codex drives OpenAI's Codex CLI.
var codex = builtin{
	name:         "codex",
	adapter:      plan.AdapterCodex,
	install:      "npm install -g @openai/codex",
	signIn:       "run `codex login`, or set CODEX_API_KEY (or your provider's key) to a valid key",
	last:         []string{"-"},
	signedIn:     codexSignedIn,
	args:         codexArgs,
	decoder:      func(s *session) func([]byte) { return decode(s, (&codexStream{s, map[string]bool{}}).take) },
	mcpServers:   codexServers,
	sandboxOpens: codexOpens,
}

func codexSignedIn(ctx context.Context, a Agent, env []string) bool {
	home := cmp.Or(proc.Getenv(env, "CODEX_HOME"), filepath.Join(proc.Getenv(env, "HOME"), ".codex"))
	config, _ := os.ReadFile(filepath.Join(home, "config.toml"))
	// `codex login status` knows nothing of another provider's key.
	ownProvider := strings.Contains(string(config)+strings.Join(a.config.Args, " "), "model_providers.")
	return ownProvider || anySet(env, "CODEX_API_KEY") || succeeds(ctx, "", env, "codex", "login", "status")
}

func codexOpens(req Request) []string {
	return append([]string{"/tmp", cmp.Or(proc.Getenv(req.Env, "TMPDIR"), "/tmp")}, req.Writable...)
}

func codexArgs(req Request) ([]string, error) {
	args := []string{"exec", "--json", "--ephemeral"}
	// As settings, not flags, so that the plan's own args can override them.
	switch {
	case req.NoOwnSandbox:
		args = append(args, "-c", `sandbox_mode="danger-full-access"`)
	case req.Access == Read:
		args = append(args, "-c", `sandbox_mode="read-only"`)
	default:
		// Without the network, a test cannot even listen on loopback.
		args = append(args, "-c", `sandbox_mode="workspace-write"`, "-c", "sandbox_workspace_write.network_access=true")
		for _, dir := range req.Writable {
			args = append(args, "--add-dir", dir)
		}
	}
	for _, server := range req.MCP {
		args = append(args, "-c", "mcp_servers."+server+`.default_tools_approval_mode="approve"`)
	}
	return args, nil
}

func codexServers(ctx context.Context, config plan.Agent, req Request) []string {
	args := []string{"codex", "mcp", "list", "--json"}
	for i, arg := range config.Args {
		if i > 0 && (config.Args[i-1] == "-c" || config.Args[i-1] == "--config") {
			args = append(args, "-c", arg)
		}
	}
	out, _ := probe(ctx, req.Dir, req.Env, args...)
	var servers []struct {
		Name    string `json:"name"`
		Enabled bool   `json:"enabled"`
	}
	_ = json.Unmarshal([]byte(out), &servers) // no list, no servers
	var names []string
	for _, server := range servers {
		if server.Enabled {
			names = append(names, server.Name)
		}
	}
	return names
}

type codexEvent struct {
	Type    string `json:"type"`
	Message string `json:"message"`
	Error   struct {
		Message string `json:"message"`
	} `json:"error"`
	Item struct {
		ID      string `json:"id"`
		Type    string `json:"type"`
		Text    string `json:"text"`
		Message string `json:"message"`
		Command string `json:"command"`
		Tool    string `json:"tool"`
		Status  string `json:"status"`
		Output  string `json:"aggregated_output"`
		Changes []struct {
			Path string `json:"path"`
		} `json:"changes"`
	} `json:"item"`
	Usage struct {
		Input  int64 `json:"input_tokens"`
		Cached int64 `json:"cached_input_tokens"`
		Output int64 `json:"output_tokens"`
	} `json:"usage"`
}

type codexStream struct {
	*session
	counted map[string]bool // some items are announced twice, some once
}

func (c *codexStream) take(event codexEvent) {
	switch event.Type {
	case "item.started", "item.completed":
		c.item(event)
	case "error":
		if fault := classify(0, event.Message); fault.Kind != Failure {
			c.retrying(fault)
		}
	case "turn.failed":
		c.conclude(new(classify(0, event.Error.Message)))
	case "turn.completed":
		c.end.Usage.InputTokens += event.Usage.Input
		c.end.Usage.CachedTokens += event.Usage.Cached
		c.end.Usage.OutputTokens += event.Usage.Output
		c.conclude(nil)
	}
}

func (c *codexStream) item(event codexEvent) {
	switch item := event.Item; item.Type {
	case "agent_message":
		c.say(item.Text)
	case "error":
		c.logf("! %s", item.Message)
	case "reasoning", "todo_list":
		c.progress()
	default:
		var paths []string
		for _, change := range item.Changes {
			paths = append(paths, change.Path)
		}
		if !c.counted[item.ID] {
			c.counted[item.ID] = item.ID != ""
			c.step(item.Type, cmp.Or(item.Command, item.Tool, strings.Join(paths, " ")))
		}
		if item.Status == "failed" {
			c.toolFailed(item.Output)
		}
	}
}
