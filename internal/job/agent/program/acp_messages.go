package program

import (
	"context"
	"strings"
	"time"

	acp "github.com/coder/acp-go-sdk"

	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/text"
)

// acpSteering is a request of the steering extension.
type acpSteering struct {
	Session acp.SessionId      `json:"sessionId"`
	Prompt  []acp.ContentBlock `json:"prompt"`
	Meta    struct {
		Steering struct {
			Idle string `json:"idleBehavior"`
		} `json:"steering"`
	} `json:"_meta"`
}

// promptUntilDone sends the prompt, and then one more for as long as a turn
// leaves messages that it could not take.
func (c *acpClient) promptUntilDone(ctx context.Context) (acpAnswer, error) {
	for prompt := c.req.Prompt; ; {
		answer, left, err := c.turn(ctx, prompt)
		// Some agents answer a prompt that is cancelled with an error.
		if len(left) == 0 || ctx.Err() != nil {
			return answer, err
		}
		told := strings.Join(text.Each(left, Wording), "\n\n")
		if answer.StopReason == acp.StopReasonEndTurn {
			prompt = told
		} else { // some, such as Gemini CLI, forget all of a turn that is cancelled
			prompt += "\n\nYou had begun on this, and were stopped. Whatever you had changed is still in the worktree.\n\n" + told
		}
		c.mu.Lock()
		c.end.Message, c.calls = "", nil
		for _, m := range left {
			c.included = append(c.included, m.ID)
		}
		c.mu.Unlock()
	}
}

// turn sends one prompt, and passes on the messages that come meanwhile. It
// cancels the turn for one that the agent cannot take, and returns it.
func (c *acpClient) turn(ctx context.Context, prompt string) (answer acpAnswer, left []job.Message, err error) {
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		answer, err = acp.SendRequest[acpAnswer](c.conn, ctx, acp.AgentMethodSessionPrompt,
			acp.PromptRequest{SessionId: c.id, Prompt: []acp.ContentBlock{acp.TextBlock(prompt)}})
	}()
	// A cancel that overtakes the prompt does nothing, so it is repeated until the turn ends.
	var again <-chan time.Time
	cancel := func() {
		_ = c.conn.SendNotification(ctx, acp.AgentMethodSessionCancel, acp.CancelNotification{SessionId: c.id}) // if it has gone, the turn ends too
		again = time.After(time.Second)
	}
	for {
		select {
		case <-ended:
			c.mu.Lock()
			defer c.mu.Unlock()
			c.count(answer)
			if err == nil && answer.StopReason == acp.StopReasonEndTurn {
				c.deliver()
			}
			return answer, left, err
		case <-again:
			cancel()
		case m := <-c.req.Inbox:
			c.mu.Lock()
			c.req.Received(m)
			c.logf("< %s", m.Text)
			c.mu.Unlock()
			taken := len(left) == 0 && c.steer(ctx, m)
			switch {
			case taken: // the extension gives no other receipt, and holds the turn open for the message
				c.mu.Lock()
				c.included = append(c.included, m.ID)
				c.mu.Unlock()
			case !m.Notice:
				left = append(left, m)
				cancel()
			}
		}
	}
}

// steerPatience is how long an agent has to answer a steering request.
const steerPatience = 10 * time.Second

// steer reports whether the agent has taken m into the turn that is under way.
// One that does not answer is not asked again.
func (c *acpClient) steer(ctx context.Context, m job.Message) bool {
	if !c.steers {
		return false
	}
	request := acpSteering{Session: c.id, Prompt: []acp.ContentBlock{acp.TextBlock(Wording(m))}}
	request.Meta.Steering.Idle = "promptRequired" // or it would start a turn whose end orch cannot see
	ctx, cancel := context.WithTimeout(ctx, steerPatience)
	defer cancel()
	answer, err := acp.SendRequest[struct {
		Outcome string `json:"outcome"`
	}](c.conn, ctx, "_session/steering", request)
	if err != nil {
		c.steers = ctx.Err() == nil
		return false
	}
	return answer.Outcome == "injected"
}
