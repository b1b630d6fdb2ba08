package program

import (
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	acp "github.com/coder/acp-go-sdk"

	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/secret"
)

// ignoreSteering is an agent that works on its first prompt until that is cancelled, and never answers a steering request.
func ignoreSteering(in io.Reader, out io.Writer) {
	var prompt json.RawMessage
	for calls := json.NewDecoder(in); ; {
		var call struct {
			ID, Params json.RawMessage
			Method     string
		}
		if calls.Decode(&call) != nil {
			return
		}
		const answer = `{"jsonrpc":"2.0","id":%s,"result":{"stopReason":%q}}` + "\n"
		switch {
		case call.Method == acp.AgentMethodSessionCancel:
			fmt.Fprintf(out, answer, prompt, acp.StopReasonCancelled)
		case call.Method != acp.AgentMethodSessionPrompt:
		case strings.Contains(string(call.Params), "no globals"):
			fmt.Fprintf(out, answer, call.ID, acp.StopReasonEndTurn)
		default:
			prompt = call.ID
		}
	}
}

func TestAnUnansweredSteeringRequestBecomesAPrompt(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		stdin, toAgent := io.Pipe()
		fromAgent, stdout := io.Pipe()
		defer toAgent.Close()
		defer stdout.Close()
		go ignoreSteering(stdin, stdout)
		inbox := make(chan job.Message)
		go func() {
			synctest.Wait()
			inbox <- job.Message{ID: "m1", Text: "no globals"}
		}()
		var delivered []job.MessageID
		ctx, s := newSession(t.Context(), Request{
			Prompt: "Go", Inbox: inbox, Log: io.Discard, Masker: secret.NewMasker(nil),
			Received: func(job.Message) {}, Delivered: func(id job.MessageID) { delivered = append(delivered, id) },
		})
		client := &acpClient{session: s, id: "s", steers: true}
		client.conn = acp.NewConnection(client.handle, toAgent, fromAgent)
		client.conn.SetLogger(slog.New(slog.DiscardHandler))

		answer, err := client.promptUntilDone(ctx)

		if err != nil || answer.StopReason != acp.StopReasonEndTurn || !slices.Equal(delivered, []job.MessageID{"m1"}) {
			t.Errorf("got %q and %v with %v delivered, want the turn's end with m1", answer.StopReason, err, delivered)
		}
	})
}
