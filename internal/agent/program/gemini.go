package program

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/orch/orch/internal/plan"
)

// gemini drives Google's Gemini CLI.
func gemini() *builtin {
	return &builtin{
		name:       "gemini",
		adapter:    plan.AdapterGeneric,
		install:    "npm install -g @google/gemini-cli",
		signIn:     "run `gemini` and sign in, or set GEMINI_API_KEY to a valid key",
		signedIn:   geminiSignedIn,
		command:    geminiCommand,
		mcpServers: geminiServers,
		decoder:    func(s *session) func([]byte) { return geminiStream{s}.line },
	}
}

func geminiHome(env []string) string {
	return filepath.Join(cmp.Or(Getenv(env, "GEMINI_CLI_HOME"), Getenv(env, "HOME")), ".gemini")
}

// geminiSignedIn goes by the settings, since the program has no command to ask.
func geminiSignedIn(_ context.Context, _ Agent, env []string) bool {
	settings, _ := os.ReadFile(filepath.Join(geminiHome(env), "settings.json"))
	return anySet(env, "GEMINI_API_KEY", "GOOGLE_API_KEY", "GOOGLE_GENAI_USE_VERTEXAI", "GOOGLE_GENAI_USE_GCA") ||
		strings.Contains(string(settings), `"selectedType"`)
}

func geminiCommand(config plan.Agent, req Request) (args, env []string, err error) {
	args = []string{"--output-format", "stream-json", "--approval-mode", "yolo"}
	if req.Access != Write {
		// Its own "plan" mode is no good: the model can leave it, and then writes.
		denied := `"write_file", "replace", "enter_plan_mode", "exit_plan_mode"`
		if req.Access == Read {
			args[len(args)-1], denied = "default", denied+`, "run_shell_command"`
		}
		policy := fmt.Appendf(nil, "[[rule]]\ntoolName = [%s]\ndecision = \"deny\"\npriority = 999\n", denied)
		for _, server := range req.MCP {
			policy = fmt.Appendf(policy, "\n[[rule]]\nmcpName = %q\ntoolName = \"*\"\ndecision = \"allow\"\npriority = 900\n", server)
		}
		path := filepath.Join(req.Scratch, "policy.toml")
		if err := os.WriteFile(path, policy, 0o600); err != nil {
			return nil, nil, err
		}
		args = append(args, "--policy", path)
	}
	if config.Model != "" {
		args = append(args, "--model", config.Model)
	}
	// Each worktree is a new folder, of a repository that the user chose to run in.
	return slices.Concat(args, config.Args), []string{"GEMINI_CLI_TRUST_WORKSPACE=true"}, nil
}

func geminiServers(_ context.Context, _ plan.Agent, req Request) []string {
	home := geminiHome(req.Env)
	files, _ := filepath.Glob(filepath.Join(home, "extensions", "*", "gemini-extension.json"))
	var names []string
	for _, file := range append(files, filepath.Join(home, "settings.json"), ".gemini/settings.json") {
		names = append(names, serverNames(readSettings(req.Dir, file))...)
	}
	return names
}

type geminiEvent struct {
	Type       string          `json:"type"`
	Role       string          `json:"role"`
	Content    string          `json:"content"`
	ToolName   string          `json:"tool_name"`
	Parameters json.RawMessage `json:"parameters"`
	Message    string          `json:"message"`
	Status     string          `json:"status"`
	Error      struct {
		Type    string `json:"type"`
		Message string `json:"message"`
	} `json:"error"`
	Stats struct {
		Input  int64 `json:"input_tokens"`
		Output int64 `json:"output_tokens"`
		Cached int64 `json:"cached"`
	} `json:"stats"`
}

type geminiStream struct{ *session }

func (g geminiStream) line(line []byte) {
	var event geminiEvent
	if !g.decode(line, &event) {
		return
	}
	switch event.Type {
	case "message":
		if event.Role == "assistant" {
			g.sayMore(event.Content)
		}
	case "tool_use":
		g.step(event.ToolName, string(event.Parameters))
	case "error":
		g.logf("! %s", event.Message)
		// It gives up by itself, and then calls that success.
		if strings.Contains(event.Message, "Loop detected") {
			g.stop(Fault{StepLimit, "it was repeating one tool call"})
		}
	case "result":
		g.result(event)
	}
}

func (g geminiStream) result(event geminiEvent) {
	usage := &g.end.Usage
	usage.InputTokens, usage.OutputTokens, usage.CachedTokens = event.Stats.Input, event.Stats.Output, event.Stats.Cached
	switch {
	case event.Status == "success":
		g.conclude(nil)
	case event.Error.Type == "FatalTurnLimitedError":
		g.conclude(&Fault{StepLimit, event.Error.Message})
	default:
		g.conclude(new(classify(0, cmp.Or(event.Error.Message, "its result is marked as an error"))))
	}
}
