package program

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/google/uuid"

	"github.com/orch/orch/internal/proc"
)

// geminiConversation returns the file of a conversation that began with --session-file.
// The program's own --resume finds only those of the directory that it is started in.
func geminiConversation(env []string, id string) (string, error) {
	if err := uuid.Validate(id); err != nil {
		return "", fmt.Errorf("conversation %q: %w", id, err)
	}
	const milliseconds = "?????????????"
	found, _ := filepath.Glob(filepath.Join(geminiHome(env), "tmp", "*", "chats", "session-"+milliseconds+"-"+id[:8]+".jsonl"))
	if len(found) != 1 {
		return "", fmt.Errorf("conversation %s is gone", id)
	}
	return found[0], nil
}

// writeGeminiConversation writes the conversation so far, with the prompt as its
// last message. On stdin, each @word of the prompt would attach a file of a like name.
func writeGeminiConversation(req Request) (path string, err error) {
	lines := []byte(`{"sessionId":"new","projectHash":"new"}`)
	if req.Resume != "" {
		stored, err := geminiConversation(req.Env, req.Resume)
		if err != nil {
			return "", err
		}
		if lines, err = os.ReadFile(stored); err != nil {
			return "", err
		}
	}
	type part struct {
		Text string `json:"text"`
	}
	message, err := json.Marshal(struct {
		ID      string `json:"id"`
		Type    string `json:"type"`
		Content []part `json:"content"`
	}{uuid.NewString(), "user", []part{{req.Prompt}}})
	if err != nil {
		return "", err
	}
	path = filepath.Join(req.Scratch, "conversation.jsonl")
	return path, os.WriteFile(path, fmt.Appendf(lines, "\n%s\n", message), 0o600)
}

// geminiPassVariables returns the variables that let those of the job through to
// the program's shell. On GitHub Actions that gets only what the settings name,
// and no flag adds to those. So the program gets a home that is made of links to
// the user's, but for a copy of the settings.
func geminiPassVariables(req Request) ([]string, error) {
	if !anySet(req.Env, "GITHUB_SHA") && proc.Getenv(req.Env, "SURFACE") != "Github" {
		return nil, nil
	}
	users := geminiHome(req.Env)
	settings, err := appendAt(withoutComments(readSettings(users, "settings.json")), req.Variables, "security", "environmentVariableRedaction", "allowed")
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", filepath.Join(users, "settings.json"), err)
	}
	home, err := os.MkdirTemp(req.Scratch, "home")
	if err != nil {
		return nil, err
	}
	own := filepath.Join(home, ".gemini")
	// Conversations go to tmp, and are to outlast this home.
	if err := errors.Join(os.Mkdir(own, 0o700), os.MkdirAll(filepath.Join(users, "tmp"), 0o700)); err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(users)
	for _, entry := range entries {
		if name := entry.Name(); name != "settings.json" {
			err = errors.Join(err, os.Symlink(filepath.Join(users, name), filepath.Join(own, name)))
		}
	}
	return []string{"GEMINI_CLI_HOME=" + home}, errors.Join(err, os.WriteFile(filepath.Join(own, "settings.json"), settings, 0o600))
}

// appendAt adds words to the list that keys lead to in a JSON document, which may be empty.
func appendAt(document json.RawMessage, words []string, keys ...string) (json.RawMessage, error) {
	if len(document) == 0 {
		document = json.RawMessage("null")
	}
	if len(keys) == 0 {
		var list []string
		if err := json.Unmarshal(document, &list); err != nil {
			return nil, err
		}
		return json.Marshal(append(list, words...))
	}
	var object map[string]json.RawMessage
	if err := json.Unmarshal(document, &object); err != nil {
		return nil, err
	}
	changed, err := appendAt(object[keys[0]], words, keys[1:]...)
	if err != nil {
		return nil, err
	}
	if object == nil {
		object = map[string]json.RawMessage{}
	}
	object[keys[0]] = changed
	return json.Marshal(object)
}
