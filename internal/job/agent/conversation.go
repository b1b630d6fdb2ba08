package agent

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/job/agent/program"
	"github.com/orch/orch/internal/secret"
	"github.com/orch/orch/internal/text"
)

const stoppedForMessage = `

## You were stopped

An earlier try at this task ended so that you could be given the last of your messages. Whatever it had changed is still in the worktree.
`

// conversation is what one agent has been told in the course of a job, which may
// take several runs of its program.
type conversation struct {
	// id names it to the program. It is empty if the next run starts afresh.
	id string
	// briefed means that it holds this job's brief.
	briefed bool
	// told counts the job's messages that had come when the last run began.
	told int
}

// keepsConversation reports whether j's agent may be asked to go on later. Whoever judges starts afresh.
func keepsConversation(j job.Job) bool { return j.Kind == job.Work && j.Worker.Archetype.Writes() }

// beginConversation prepares to talk to an agent, in the job's earlier conversation if that is this agent's.
func (inv *invocation) beginConversation(who program.Agent) {
	inv.talk, inv.result.Conversation = conversation{}, job.Conversation{}
	if resume := inv.Job.Resume; resume.Agent == who.Name && keepsConversation(inv.Job) {
		inv.talk.id = resume.ID
	}
}

// address fills in what a run of the agent is told, and who follows it. Its
// conversation is sent only what it lacks, and then the postscript.
func (inv *invocation) address(who program.Agent, req *program.Request, postscript string) (err error) {
	inv.emptyInbox()
	inv.talk.told = len(inv.messages)
	if inv.prompt, err = inv.brief.Prompt(); err != nil {
		return err
	}
	req.Told = slices.DeleteFunc(slices.Clone(inv.messages), func(m job.Message) bool { return inv.delivered[m.ID] })
	switch {
	case inv.talk.id == "":
		req.Prompt = inv.prompt
	case inv.talk.briefed:
		req.Prompt = cmp.Or(strings.Join(text.Each(req.Told, program.Wording), "\n\n"), "Go on from where you were.")
	default:
		if req.Prompt, err = inv.brief.Continuation(); err != nil {
			return err
		}
	}
	req.Prompt += postscript
	req.Keep, req.Resume, req.Inbox, req.Received = keepsConversation(inv.Job), inv.talk.id, inv.Inbox, inv.receive
	req.Delivered = func(id job.MessageID) {
		inv.delivered[id] = true
		inv.Delivered(id)
	}
	req.Conversing = func(id string) {
		inv.talk.id, inv.talk.briefed = id, true
		inv.result.Conversation = job.Conversation{Agent: who.Name, ID: id}
		inv.Conversing(inv.result.Conversation)
	}
	return nil
}

// converse runs the agent once, in its conversation if the program can go on with that.
func (inv *invocation) converse(ctx context.Context, who program.Agent, req program.Request, postscript string) (program.Ending, *listener, error) {
	said, heard, err := inv.runOnce(ctx, who, req, postscript)
	if err != nil {
		return said, nil, err
	}
	// It may have been deleted, be on another machine, or have grown too long.
	lost := inv.talk.id != "" && !said.Progressed && said.Fault != nil && (said.Fault.Kind == program.Failure || said.Fault.Kind == program.CannotStart)
	if !lost {
		return said, heard, nil
	}
	inv.Report(job.Report{Type: job.ReportProgress, Summary: "is briefed afresh, since its conversation cannot go on: " + text.Clip(text.FirstLine(said.Fault.Text), 120)})
	inv.talk, inv.result.Conversation = conversation{}, job.Conversation{}
	return inv.runOnce(ctx, who, req, postscript)
}

func (inv *invocation) receive(m job.Message) {
	if slices.ContainsFunc(inv.messages, func(had job.Message) bool { return had.ID == m.ID }) {
		return
	}
	secrets := secret.InWords(m.Text) // the job began without knowing them
	inv.masker.Add(secrets)
	inv.messages, inv.result.Secrets = append(inv.messages, m), append(inv.result.Secrets, secrets...)
	inv.brief.Tell(m)
}

func (inv *invocation) emptyInbox() {
	for {
		select {
		case m := <-inv.Inbox:
			inv.receive(m)
		default:
			return
		}
	}
}

// missedMessage reports whether a message came during the last run, and did not reach the model.
func (inv *invocation) missedMessage() bool {
	inv.emptyInbox()
	return slices.ContainsFunc(inv.messages[inv.talk.told:], func(m job.Message) bool { return !m.Notice && !inv.delivered[m.ID] })
}

// Interactive returns the command line and the complete environment that start
// the own program of j's agent for a person, in any directory. It goes on with c,
// if that is set. A script, and an agent that the plan defines, have no such program.
func Interactive(j job.Job, c job.Conversation, env []string) (argv, fullEnv []string, ok bool) {
	script, name := performer(j)
	if script != "" {
		return nil, nil, false
	}
	names := candidates(cmp.Or(c.Agent, name), j)
	for _, candidate := range names {
		who, known := program.Find(candidate, j.Plan.Agents)
		if !known || len(names) > 1 && probe(context.Background(), who, env) != nil {
			continue
		}
		command, has := who.Interactive(env, c.ID)
		return command.Args, append(who.Environ(env), command.Env...), has
	}
	return nil, nil, false
}
