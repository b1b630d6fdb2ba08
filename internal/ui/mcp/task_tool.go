package mcp

import (
	"context"
	"errors"
	"strings"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/planner/task"
	"github.com/orch/orch/phases"
)

type taskInput struct {
	Text     string   `json:"text,omitempty" jsonschema:"what to do; leave it out to go on with the task that continue names"`
	Continue string   `json:"continue,omitempty" jsonschema:"the id of an earlier task or worker, finished or landed, to follow up on"`
	Run      string   `json:"run,omitempty" jsonschema:"the run_id of a run, live or not, to add the task to; default: a run of its own"`
	Allow    []string `json:"allow,omitempty" jsonschema:"patterns of the paths that the agent may write; default: all that are not forbidden. A follow-up has the scope of what it follows"`
	Forbid   []string `json:"forbid,omitempty" jsonschema:"patterns of the paths that it may not write"`
	Agent    string   `json:"agent,omitempty" jsonschema:"default: the configured one"`
	Agents   []string `json:"agents,omitempty" jsonschema:"in place of agent: each of these writes a candidate; review compares them, and pick chooses"`
}

func (s *server) task(ctx context.Context, in taskInput) (output, error) {
	if in.Continue != "" && len(in.Allow) > 0 {
		return nil, errors.New("a follow-up keeps the scope of what it follows, which only the person can widen: leave out allow, or ask them to run `orch allow`")
	}
	return s.start(ctx, order{Task: &task.Order{
		Request:  task.Request{Goal: strings.TrimSpace(in.Text), Allow: in.Allow, Forbid: in.Forbid, Agent: in.Agent, Agents: in.Agents},
		Continue: in.Continue, Run: in.Run,
	}})
}

func driveTask(ctx context.Context, o task.Order, onEvent func(phases.Event)) (phases.Result, error) {
	repo, err := git.Open(ctx, ".")
	if err != nil {
		return phases.Result{}, err
	}
	t, err := task.Prepare(ctx, repo, o)
	if err != nil {
		return phases.Result{}, err
	}
	return t.Drive(ctx, onEvent)
}
