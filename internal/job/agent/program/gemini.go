package program

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/proc"
)

// gemini drives Google's Gemini CLI.
var gemini = builtin{
	name:    "gemini",
	adapter: plan.AdapterGeneric,
	install: "npm install -g @google/gemini-cli",
	signIn:  "run `gemini` and sign in, or set GEMINI_API_KEY to a valid key",
	// Each worktree is a new folder, of a repository that the user chose to run in.
	env:        []string{"GEMINI_CLI_TRUST_WORKSPACE=true"},
	signedIn:   geminiSignedIn,
	args:       geminiArgs,
	mcpServers: geminiServers,
	decoder:    func(s *session) func([]byte) { return decode(s, geminiStream{s}.take) },
}

func geminiHome(env []string) string {
	return filepath.Join(cmp.Or(proc.Getenv(env, "GEMINI_CLI_HOME"), proc.Getenv(env, "HOME")), ".gemini")
}

// geminiSignedIn goes by the settings, since the program has no command to ask.
func geminiSignedIn(_ context.Context, _ Agent, env []string) bool {
	settings, _ := os.ReadFile(filepath.Join(geminiHome(env), "settings.json"))
	return anySet(env, "GEMINI_API_KEY", "GOOGLE_API_KEY", "GOOGLE_GENAI_USE_VERTEXAI", "GOOGLE_GENAI_USE_GCA") ||
		strings.Contains(string(settings), `"selectedType"`)
}

func geminiArgs(req Request) ([]string, error) {
	args := []string{"--output-format", "stream-json", "--approval-mode", "yolo"}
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
			return nil, err
		}
		args = append(args, "--policy", path)
	}
	return args, nil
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

func (g geminiStream) take(event geminiEvent) {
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
