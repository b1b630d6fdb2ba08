// Package program runs one agent program on one prompt, passes on what is said
// to it meanwhile, and says how it ended.
// Each kind of agent has one file; to add a built-in one, describe it as a
// [builtin] and list it in [builtins].
package program

import (
	"context"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"time"

	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/proc"
	"github.com/orch/orch/internal/secret"
	"github.com/orch/orch/internal/text"
)

// Access is what an agent is allowed to do.
type Access int

// The levels of access.
const (
	Read    Access = iota // read and search
	Execute               // also run commands
	Write                 // also edit files
)

// Request is one run of an agent.
type Request struct {
	Prompt string
	Dir    string
	Env    []string
	Access Access
	// Scratch is a directory outside Dir for this run's own files.
	Scratch string
	// Writable lists the directories that the agent's own sandbox must leave open.
	Writable []string
	// Start starts the program, such as in orch's sandbox.
	Start func(*exec.Cmd) error
	// NoOwnSandbox says that the agent's own sandbox cannot run inside orch's.
	NoOwnSandbox bool
	// MCP names the servers that the agent may use.
	MCP []string
	// Variables names those of Env that the agent's commands cannot do without.
	Variables []string
	// Allows, if set, reports whether a path within Dir may be written.
	Allows func(path string) bool

	// Keep has the program store the conversation, so that it can be resumed.
	Keep bool
	// Resume is the stored conversation to go on with, or "".
	Resume string
	// Conversing is told the id of a stored conversation, once the model has answered in it.
	Conversing func(id string)

	// Told holds the messages that are part of Prompt.
	Told []job.Message
	// Inbox brings the messages that come later.
	Inbox <-chan job.Message
	// Received is told of each message that is taken from Inbox, and Delivered of
	// each that has reached the model. Neither is called once Run has returned.
	Received  func(job.Message)
	Delivered func(job.MessageID)
	// Active is told of each sign of life, with the tool call that is then under way, if any.
	Active func(tool string)

	MaxSteps   int     // 0 is no limit
	MaxCostUSD float64 // what is left as the agent starts; 0 is no limit
	// Affords is set with MaxCostUSD, which other agents spend too. It is told
	// this run's cost so far, and reports whether any of the budget is left.
	Affords func(totalUSD float64) bool
	// Patience is how long the agent may go on retrying after a fault.
	Patience func(FaultKind) time.Duration

	Log    io.Writer
	Masker *secret.Masker
}

// Ending is how a run of an agent ended.
type Ending struct {
	// Message is the agent's final message.
	Message string
	Usage   job.Usage
	// Fault is why the agent did not finish. It wins over anything in Message.
	Fault *Fault
	// Progressed reports whether the model answered at all.
	Progressed bool
	// GaveUp reports whether the agent was stopped because patience ran out.
	GaveUp bool
	// Unmetered reports whether the agent was asked for its cost so far, and did not tell.
	Unmetered bool
	// Strays are the paths that the agent was kept from writing.
	Strays []string
}

// FaultKind says what can be done about a fault.
type FaultKind int

// The kinds of fault.
const (
	Failure     FaultKind = iota // the agent reported an error of its own
	Exit                         // a command exited non-zero
	CannotStart                  // the program is missing, or refuses its settings
	SignIn                       // the service refuses the credentials
	RateLimit                    // worth another try soon
	Outage                       // the service is failing or out of reach
	UsageLimit                   // worth another try in hours
	StepLimit
	CostLimit
)

// Fault is why an agent did not finish.
type Fault struct {
	Kind FaultKind
	Text string
}

// Agent is a built-in agent, or one that the plan defines.
type Agent struct {
	Name string

	config  plan.Agent
	builtin *builtin
}

// builtin describes an agent whose own headless mode orch drives.
type builtin struct {
	name    string
	adapter string
	install string // how to install it
	signIn  string // how to sign in
	stop    proc.Stop

	signedIn func(context.Context, Agent, []string) bool
	// command returns how to start the program for a request.
	command func(plan.Agent, Request) (Invocation, error)
	// talk gives the program its prompt through s.input, which it closes in the
	// end. It returns what reads each line of the program's output.
	talk func(s *session, config plan.Agent) func(line []byte)
	// interactive returns how to start the program for a person, in the conversation id unless that is "".
	interactive func(config plan.Agent, env []string, id string) Invocation
	// unfit, if set, returns why the program cannot work on this machine, or nil.
	unfit func(context.Context, plan.Agent, []string) error
	// mcpServers names the MCP servers that the agent is set up with.
	mcpServers func(context.Context, plan.Agent, Request) []string
	// sandboxOpens, if the agent has a sandbox, lists what that leaves writable.
	sandboxOpens func(plan.Agent, Request) (dirs []string, has bool)
}

// Invocation is a program's command line, and the variables that it gets besides the usual.
type Invocation struct{ Args, Env []string }

// builtins are in the order in which "auto" tries them.
var builtins = []*builtin{&codex, &claude, &gemini}

// Builtins names the built-in agents, in the order in which "auto" tries them.
func Builtins() []string {
	return text.Each(builtins, func(b *builtin) string { return b.name })
}

// Find returns the agent called name, given the plan's definitions.
func Find(name string, defined map[string]plan.Agent) (Agent, bool) {
	a := Agent{Name: name, config: defined[name]}
	if a.config.Command != "" || a.config.ACP != "" {
		return a, true
	}
	for _, b := range builtins {
		if b.name == name {
			a.builtin = b
		}
	}
	return a, a.builtin != nil
}

// Run has the agent work on the request until it ends or ctx does. Whatever the
// agent does is an Ending; an error means that its output could not be kept.
func (a Agent) Run(ctx context.Context, req Request) (Ending, error) {
	req.Env = a.Environ(req.Env)
	switch {
	case a.config.Command != "":
		return runCommand(ctx, a.config, req)
	case a.config.ACP != "":
		return runACP(ctx, a.config, req)
	}
	return runBuiltin(ctx, a, req)
}

// Interactive returns how to start the agent's own program for a person, in any
// directory. It goes on with the conversation id, unless that is "".
func (a Agent) Interactive(env []string, id string) (inv Invocation, has bool) {
	if a.builtin == nil {
		return Invocation{}, false
	}
	return a.builtin.interactive(a.config, a.Environ(env), id), true
}

// Environ is env plus the agent's own variables.
func (a Agent) Environ(env []string) []string {
	return slices.Concat(env, proc.Pairs(a.config.Env))
}

// Adapter is the contract's platform adapter that suits the agent.
func (a Agent) Adapter() string {
	if a.builtin == nil {
		return plan.AdapterGeneric
	}
	return a.builtin.adapter
}

// CountsSteps reports whether the agent's tool calls can be seen.
func (a Agent) CountsSteps() bool { return a.config.Command == "" }

// Missing returns an error, with the fix, if the agent's program is not there.
func (a Agent) Missing(ctx context.Context) error {
	if a.builtin == nil {
		return missingCommand(ctx, a)
	}
	if _, err := exec.LookPath(a.Name); err != nil {
		return fmt.Errorf("agent %s is not installed: run `%s`", a.Name, a.builtin.install)
	}
	return nil
}

// SignedIn reports whether the agent has credentials. Only its service can say
// whether they are good.
func (a Agent) SignedIn(ctx context.Context, env []string) bool {
	return a.builtin == nil || a.builtin.signedIn(ctx, a, a.Environ(env))
}

// Unfit returns an error, with the fix, if an agent that is installed cannot work
// on this machine as it is set up.
func (a Agent) Unfit(ctx context.Context, env []string) error {
	if a.builtin == nil || a.builtin.unfit == nil {
		return nil
	}
	return a.builtin.unfit(ctx, a.config, a.Environ(env))
}

// SignInFix says how to sign in.
func (a Agent) SignInFix() string {
	if a.builtin == nil {
		return "run " + a.Name + " by itself and sign in"
	}
	return a.builtin.signIn
}

// SandboxOpens reports whether the agent has a sandbox of its own, and lists the
// directories which that leaves writable.
func (a Agent) SandboxOpens(req Request) (dirs []string, has bool) {
	if a.builtin == nil || a.builtin.sandboxOpens == nil {
		return nil, false
	}
	req.Env = a.Environ(req.Env)
	return a.builtin.sandboxOpens(a.config, req)
}

// modelAndArgs are the arguments that the plan asks for.
func modelAndArgs(config plan.Agent) []string {
	if config.Model == "" {
		return config.Args
	}
	return slices.Concat([]string{"--model", config.Model}, config.Args)
}

func anySet(env []string, names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return proc.Getenv(env, name) != "" })
}
