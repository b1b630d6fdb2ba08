package program

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/proc"
	"github.com/orch/orch/internal/text"
)

// codexKey names the variable with an API key.
const codexKey = "CODEX_API_KEY"

// codex drives OpenAI's Codex CLI, through its app server.
var codex = builtin{
	name:         "codex",
	adapter:      plan.AdapterCodex,
	install:      "npm install -g @openai/codex",
	signIn:       "run `codex login`, or set CODEX_API_KEY (or your provider's key) to a valid key",
	signedIn:     codexSignedIn,
	command:      codexCommand,
	talk:         codexTalk,
	interactive:  codexInteractive,
	unfit:        codexUnfit,
	mcpServers:   codexServers,
	sandboxOpens: codexOpens,
}

// codexOptions are the plan's model and args. The app server takes few of the
// flags that `codex exec` does, so the others become settings and parameters.
type codexOptions struct {
	// flags are those that every command of Codex takes.
	flags []string
	model string
	// sandbox is the mode that the plan asks for, or "".
	sandbox string
	// dirs are writable besides the job's own.
	dirs []string
}

func parseCodexOptions(config plan.Agent) (codexOptions, error) {
	var o codexOptions
	set := pflag.NewFlagSet("codex", pflag.ContinueOnError)
	set.SetOutput(io.Discard)
	pass := func(flag string) func(string) error {
		return func(value string) error {
			o.flags = append(o.flags, flag, value)
			return nil
		}
	}
	set.FuncP("config", "c", "", func(setting string) error {
		if key, value, _ := strings.Cut(setting, "="); strings.TrimSpace(key) == "sandbox_mode" {
			return set.Set("sandbox", strings.Trim(value, ` "'`))
		}
		return pass("-c")(setting)
	})
	set.Func("enable", "", pass("--enable"))
	set.Func("disable", "", pass("--disable"))
	set.StringVarP(&o.model, "model", "m", config.Model, "")
	set.StringArrayVar(&o.dirs, "add-dir", nil, "")
	set.StringVarP(&o.sandbox, "sandbox", "s", "", "")
	for _, name := range []string{"yolo", "dangerously-bypass-approvals-and-sandbox"} {
		set.BoolFunc(name, "", func(string) error { return set.Set("sandbox", noSandbox) })
	}
	// These never made a difference under orch.
	for _, name := range []string{"json", "ephemeral", "skip-git-repo-check"} {
		set.Bool(name, false, "")
	}
	set.String("color", "", "")

	err := set.Parse(config.Args)
	if err == nil && set.NArg() > 0 {
		err = fmt.Errorf("unknown argument: %s", set.Arg(0))
	}
	if err != nil {
		return o, fmt.Errorf("agents.codex.args: %w: orch runs `codex app-server`, so give it as a setting, `-c KEY=VALUE`", err)
	}
	return o, nil
}

const noSandbox = "danger-full-access"

func (o codexOptions) sandboxed() bool {
	return o.sandbox != noSandbox && !strings.Contains(strings.Join(o.flags, " "), noSandbox)
}

// mode is the sandbox for a request.
func (o codexOptions) mode(req Request) string {
	switch {
	case o.sandbox != "":
		return o.sandbox
	case req.NoOwnSandbox:
		return noSandbox
	case req.Access == Read:
		return "read-only"
	}
	return "workspace-write"
}

func codexSignedIn(ctx context.Context, a Agent, env []string) bool {
	home := cmp.Or(proc.Getenv(env, "CODEX_HOME"), filepath.Join(proc.Getenv(env, "HOME"), ".codex"))
	config, _ := os.ReadFile(filepath.Join(home, "config.toml"))
	// `codex login status` knows nothing of another provider's key.
	ownProvider := strings.Contains(string(config)+strings.Join(a.config.Args, " "), "model_providers.")
	return ownProvider || anySet(env, codexKey) || succeeds(ctx, "", env, "codex", "login", "status")
}

// namespaceRefused matches how Codex's sandbox fails where the machine does not allow it.
var namespaceRefused = text.Pattern(`(?m)^.*(?:bwrap:|sandbox-exec:|user namespace).*$`)

// codexUnfit tries the sandbox, without which Codex starts and then fails every command.
func codexUnfit(ctx context.Context, config plan.Agent, env []string) error {
	options, err := parseCodexOptions(config)
	if err != nil {
		return err
	}
	if !options.sandboxed() {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	complaint := proc.NewTail(stderrKept)
	// A failure of another kind says nothing of the sandbox, and shows when the agent starts.
	code, _ := proc.Run(ctx, proc.Command{Args: slices.Concat([]string{"codex", "sandbox"}, options.flags, []string{"--", "true"}), Env: env, Stderr: complaint})
	if cause := namespaceRefused().FindString(complaint.String()); code != 0 && cause != "" {
		return fmt.Errorf("agent codex cannot run a command, since its sandbox fails here (%s): allow user namespaces, or set agents.codex.args to [--sandbox, %s]",
			text.Clip(text.Line(cause), 200), noSandbox)
	}
	return nil
}

func codexOpens(config plan.Agent, req Request) (dirs []string, has bool) {
	options, _ := parseCodexOptions(config) // with wrong ones it does not start
	return slices.Concat([]string{"/tmp", cmp.Or(proc.Getenv(req.Env, "TMPDIR"), "/tmp")}, req.Writable), options.sandboxed()
}

func codexInteractive(config plan.Agent, _ []string, id string) Invocation {
	args := []string{"codex"}
	if id != "" {
		args = append(args, "resume", id)
	}
	// A daemon would run the commands, outside the job's sandbox and without its variables.
	args = append(args, "--no-daemon", "--cd", ".")
	options, _ := parseCodexOptions(config) // with wrong ones no job has started
	if options.model != "" {
		args = append(args, "--model", options.model)
	}
	if options.sandbox != "" {
		args = append(args, "--sandbox", options.sandbox)
	}
	return Invocation{Args: append(args, options.flags...)}
}

func codexCommand(config plan.Agent, req Request) (Invocation, error) {
	options, err := parseCodexOptions(config)
	if err != nil {
		return Invocation{}, err
	}
	// Without the network, a test cannot even listen on loopback.
	args := []string{"codex", "app-server", "-c", "sandbox_workspace_write.network_access=true"}
	for _, server := range req.MCP {
		args = append(args, "-c", "mcp_servers."+server+`.default_tools_approval_mode="approve"`)
	}
	if anySet(req.Env, codexKey) { // it is to sign in with that key, and not to store it
		args = append(args, "-c", `cli_auth_credentials_store="ephemeral"`)
	}
	// The plan's come last, and so win.
	return Invocation{Args: append(args, options.flags...)}, nil
}

func codexServers(ctx context.Context, config plan.Agent, req Request) []string {
	options, _ := parseCodexOptions(config) // with wrong ones it does not start
	args := append([]string{"codex", "mcp", "list", "--json"}, options.flags...)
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
