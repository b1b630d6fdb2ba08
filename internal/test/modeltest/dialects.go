package modeltest

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
)

// quote is s as a JSON string.
func quote(s string) string {
	quoted, _ := json.Marshal(s)
	return string(quoted)
}

// event writes a server-sent event whose data has the given type and further fields.
func event(w io.Writer, kind, fields string, args ...any) {
	_, _ = fmt.Fprintf(w, "event: %s\ndata: {\"type\":%q%s}\n\n", kind, kind, fmt.Sprintf(fields, args...))
}

// arguments are those of a tool call, as Claude Code and Gemini CLI name them.
func (r Reply) arguments() string {
	if r.background {
		return fmt.Sprintf(`{"command":%s,"run_in_background":true}`, quote(r.command))
	}
	if r.command != "" {
		return fmt.Sprintf(`{"command":%s}`, quote(r.command))
	}
	return fmt.Sprintf(`{"file_path":%s,"content":%s}`, quote(r.path), quote(r.content))
}

// tool picks the name of the tool that r calls, or "" for a message.
func (r Reply) tool(shell, write string) string {
	switch {
	case r.command != "":
		return shell
	case r.path != "":
		return write
	}
	return ""
}

func anthropic() dialect {
	return dialect{
		path: "/v1/messages", conversation: "messages", toolResult: `"type":"tool_result"`,
		answer: func(w io.Writer, id int, reply Reply) {
			block, stop := `{"type":"text","text":""}`, "end_turn"
			delta := fmt.Sprintf(`{"type":"text_delta","text":%s}`, quote(reply.text))
			if tool := reply.tool("Bash", "Write"); tool != "" {
				block, stop = fmt.Sprintf(`{"type":"tool_use","id":"toolu_%d","name":%q,"input":{}}`, id, tool), "tool_use"
				delta = fmt.Sprintf(`{"type":"input_json_delta","partial_json":%s}`, quote(reply.arguments()))
			}
			event(w, "message_start", `,"message":{"id":"msg_%d","type":"message","role":"assistant","model":"claude-sonnet-4-5","content":[],"usage":{"input_tokens":%d,"output_tokens":1}}`, id, InputTokens)
			event(w, "content_block_start", `,"index":0,"content_block":%s`, block)
			event(w, "content_block_delta", `,"index":0,"delta":%s`, delta)
			event(w, "content_block_stop", `,"index":0`)
			event(w, "message_delta", `,"delta":{"stop_reason":%q},"usage":{"output_tokens":%d}`, stop, OutputTokens)
			event(w, "message_stop", "")
		},
		refusal: func(status int, message string) string {
			kind := map[int]string{http.StatusUnauthorized: "authentication_error", http.StatusTooManyRequests: "rate_limit_error"}[status]
			if kind == "" {
				kind = "api_error"
			}
			return fmt.Sprintf(`{"type":"error","error":{"type":%q,"message":%s}}`, kind, quote(message))
		},
	}
}

func openAI() dialect {
	return dialect{
		path: "/v1/responses", conversation: "input", toolResult: `_call_output"`,
		answer: func(w io.Writer, id int, reply Reply) {
			item := fmt.Sprintf(`{"type":"message","role":"assistant","id":"msg_%d","content":[{"type":"output_text","text":%s}]}`, id, quote(reply.text))
			switch {
			case reply.command != "":
				item = fmt.Sprintf(`{"type":"function_call","call_id":"call_%d","name":"exec_command","arguments":%s}`,
					id, quote(fmt.Sprintf(`{"cmd":%s,"login":false,"yield_time_ms":300000}`, quote(reply.command))))
			case reply.path != "":
				added := strings.ReplaceAll(strings.TrimSuffix(reply.content, "\n"), "\n", "\n+")
				item = fmt.Sprintf(`{"type":"custom_tool_call","call_id":"call_%d","name":"apply_patch","input":%s}`,
					id, quote("*** Begin Patch\n*** Add File: "+reply.path+"\n+"+added+"\n*** End Patch\n"))
			}
			event(w, "response.created", `,"response":{"id":"resp_%d"}`, id)
			event(w, "response.output_item.done", `,"item":%s`, item)
			event(w, "response.completed", `,"response":{"id":"resp_%d","usage":{"input_tokens":%d,"output_tokens":%d,"total_tokens":%d}}`,
				id, InputTokens, OutputTokens, InputTokens+OutputTokens)
		},
		refusal: func(_ int, message string) string {
			if message == exhausted {
				return `{"error":{"type":"usage_limit_reached","resets_at":4102444800}}`
			}
			return fmt.Sprintf(`{"error":{"message":%s}}`, quote(message))
		},
	}
}

func google() dialect {
	return dialect{
		path: ":streamGenerateContent", conversation: "contents", toolResult: `"functionResponse":`,
		answer: func(w io.Writer, _ int, reply Reply) {
			part := fmt.Sprintf(`{"text":%s}`, quote(reply.text))
			if tool := reply.tool("run_shell_command", "write_file"); tool != "" {
				part = fmt.Sprintf(`{"functionCall":{"name":%q,"args":%s}}`, tool, reply.arguments())
			}
			_, _ = fmt.Fprintf(w, `data: {"candidates":[{"content":{"role":"model","parts":[%s]},"finishReason":"STOP"}],`+
				`"usageMetadata":{"promptTokenCount":%d,"candidatesTokenCount":%d,"totalTokenCount":%d}}`+"\n\n",
				part, InputTokens, OutputTokens, InputTokens+OutputTokens)
		},
		refusal: func(status int, message string) string {
			details := ""
			if message == exhausted {
				details = `{"@type":"type.googleapis.com/google.rpc.QuotaFailure","violations":[{"quotaId":"RequestsPerDay"}]}`
			}
			return fmt.Sprintf(`{"error":{"code":%d,"message":%s,"details":[%s]}}`, status, quote(message), details)
		},
	}
}
