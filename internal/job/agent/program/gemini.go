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
	name:        "gemini",
	adapter:     plan.AdapterGeneric,
	install:     "npm install -g @google/gemini-cli",
	signIn:      "run `gemini` and sign in, or set GEMINI_API_KEY to a valid key",
	signedIn:    geminiSignedIn,
	command:     geminiCommand,
	talk:        geminiTalk,
	interactive: geminiInteractive,
	mcpServers:  geminiServers,
}

// geminiTrust is set since each worktree is a new folder, of a repository that the user chose to run in.
const geminiTrust = "GEMINI_CLI_TRUST_WORKSPACE=true"

func geminiHome(env []string) string {
	return filepath.Join(cmp.Or(proc.Getenv(env, "GEMINI_CLI_HOME"), proc.Getenv(env, "HOME")), ".gemini")
}

// geminiSignedIn goes by the settings, since the program has no command to ask.
func geminiSignedIn(_ context.Context, _ Agent, env []string) bool {
	settings, _ := os.ReadFile(filepath.Join(geminiHome(env), "settings.json"))
	return anySet(env, "GEMINI_API_KEY", "GOOGLE_API_KEY", "GOOGLE_GENAI_USE_VERTEXAI", "GOOGLE_GENAI_USE_GCA") ||
		strings.Contains(string(settings), `"selectedType"`)
}

func geminiInteractive(config plan.Agent, env []string, id string) Invocation {
	args := []string{"gemini"}
	if stored, err := geminiConversation(env, id); err == nil {
		args = append(args, "--session-file", stored)
	}
	return Invocation{Args: append(args, modelAndArgs(config)...), Env: []string{geminiTrust}}
}

func geminiCommand(config plan.Agent, req Request) (Invocation, error) {
	conversation, err := writeGeminiConversation(req)
	if err != nil {
		return Invocation{}, err
	}
	env, err := geminiPassVariables(req)
	if err != nil {
		return Invocation{}, fmt.Errorf("let the job's variables through to its shell: %w", err)
	}
	mode := "yolo"
	if req.Access == Read {
		mode = "default"
	}
	args := []string{"gemini", "--output-format", "stream-json", "--approval-mode", mode, "--session-file", conversation}
	if req.Access != Write {
		policy, err := writeGeminiPolicy(req)
		if err != nil {
			return Invocation{}, err
		}
		// The flag takes the place of the user's policies, so they are named too.
		for _, path := range append(geminiPolicies(req), policy) {
			args = append(args, "--policy", path)
		}
	}
	return Invocation{Args: append(args, modelAndArgs(config)...), Env: append(env, geminiTrust)}, nil
}

// writeGeminiPolicy denies what the request's access rules out. The program's own
// "plan" mode is no good: the model can leave it, and then writes.
func writeGeminiPolicy(req Request) (path string, err error) {
	denied := `"write_file", "replace", "enter_plan_mode", "exit_plan_mode"`
	if req.Access == Read {
		denied += `, "run_shell_command"`
	}
	policy := fmt.Appendf(nil, "[[rule]]\ntoolName = [%s]\ndecision = \"deny\"\npriority = 999\n", denied)
	for _, server := range req.MCP {
		// The lowest priority, so that any rule of the user's wins.
		policy = fmt.Appendf(policy, "\n[[rule]]\nmcpName = %q\ntoolName = \"*\"\ndecision = \"allow\"\npriority = 0\n", server)
	}
	path = filepath.Join(req.Scratch, "policy.toml")
	return path, os.WriteFile(path, policy, 0o600)
}

// geminiPolicies returns where the program would look for the user's policies.
func geminiPolicies(req Request) []string {
	home := geminiHome(req.Env)
	var settings struct {
		Paths []string `json:"policyPaths"`
	}
	for _, file := range []string{filepath.Join(home, "settings.json"), ".gemini/settings.json"} {
		earlier := settings.Paths
		settings.Paths = nil
		_ = json.Unmarshal(withoutComments(readSettings(req.Dir, file)), &settings) // what cannot be read is not there
		settings.Paths = append(earlier, settings.Paths...)
	}
	if len(settings.Paths) == 0 {
		return []string{filepath.Join(home, "policies")}
	}
	return settings.Paths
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
	Session    string          `json:"session_id"`
	ToolID     string          `json:"tool_id"`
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

func geminiTalk(s *session, _ plan.Agent) func([]byte) {
	s.input.write("Do as you are asked above.")
	s.input.close()
	s.listen(s.stopFor)
	return decode(s, geminiStream{s}.take)
}

func (g geminiStream) take(event geminiEvent) {
	switch event.Type {
	case "init":
		g.conversation = event.Session
	case "tool_result":
		g.stepEnded(event.ToolID)
	case "message":
		if event.Role == "assistant" {
			g.sayMore(event.Content)
		}
	case "tool_use":
		g.step(event.ToolID, event.ToolName, string(event.Parameters))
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
