// Package secret finds the values that must not be published, and hides them.
package secret

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/orch/orch/internal/text"
)

const (
	masked = "***"
	// Masking a shorter value would garble ordinary text.
	shortestSecret = 8
)

// Masker hides the values of variables whose names look secret.
type Masker struct {
	secrets []string // longest first, so that one that holds another is hidden whole
}

// NewMasker finds the secrets in a list of KEY=VALUE pairs.
func NewMasker(env []string) *Masker {
	var secrets []string
	for _, pair := range env {
		name, value, _ := strings.Cut(pair, "=")
		if !LooksSecret(name) || utf8.RuneCountInString(value) < shortestSecret {
			continue
		}
		escaped, _ := json.Marshal(value)
		secrets = append(secrets, value, escape(value), string(escaped[1:len(escaped)-1]))
	}
	slices.SortFunc(secrets, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	return &Masker{slices.Compact(secrets)}
}

// LooksSecret reports whether a variable has the name of a secret.
func LooksSecret(name string) bool {
	switch strings.ToUpper(name[strings.LastIndexByte(name, '_')+1:]) {
	case "KEY", "TOKEN", "SECRET", "PASSWORD":
		return true
	}
	return false
}

// betweenQuotes matches what could be the inside of a JSON string. It does not
// pair quotes up, which a stray one in prose would upset.
var betweenQuotes = text.Pattern(`(?:[^"\\\n]|\\.)+`)

// escape spells text for a JSON string, with as few escapes as it can.
func escape(text string) string {
	var quoted strings.Builder
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text)
	return quoted.String()[1 : quoted.Len()-len("\"\n")]
}

// decoded hides the secrets that a JSON string holds once it is decoded, since
// each encoder escapes in its own way.
func (m *Masker) decoded(escaped string) string {
	var plain string
	if !strings.Contains(escaped, `\`) || json.Unmarshal([]byte(`"`+escaped+`"`), &plain) != nil {
		return escaped
	}
	if hidden := m.String(plain); hidden != plain {
		return escape(hidden)
	}
	return escaped
}

// String returns text with every secret hidden.
func (m *Masker) String(text string) string {
	if len(m.secrets) > 0 && strings.Contains(text, `\`) {
		text = betweenQuotes().ReplaceAllStringFunc(text, m.decoded)
	}
	for _, secret := range m.secrets {
		text = strings.ReplaceAll(text, secret, masked)
	}
	return text
}

// Writer hides secrets on their way to w, also one that spans two writes. It
// holds back only what could be the start of a secret; Close lets that through,
// and leaves w open. It is safe for concurrent use.
func (m *Masker) Writer(w io.Writer) io.WriteCloser { return &maskingWriter{masker: m, to: w} }

type maskingWriter struct {
	masker *Masker
	to     io.Writer

	mu   sync.Mutex
	held []byte
}

func (w *maskingWriter) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.masker.secrets) == 0 {
		return w.to.Write(p)
	}
	w.held = append(w.held, p...)
	return len(p), w.pass(w.masker.settled(w.held))
}

func (w *maskingWriter) Close() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.pass(len(w.held))
}

func (w *maskingWriter) pass(n int) error {
	if n == 0 {
		return nil
	}
	_, err := io.WriteString(w.to, w.masker.String(string(w.held[:n])))
	w.held = append(w.held[:0], w.held[n:]...)
	return err
}

// settled returns how much of text can be masked without knowing what follows:
// no secret, whole or begun, lies across that point.
func (m *Masker) settled(text []byte) int {
	cut := len(text)
	for at := len(text) - 1; at >= 0 && at > cut-len(m.secrets[0]); at-- {
		for _, secret := range m.secrets {
			if at+len(secret) > cut && bytes.HasPrefix([]byte(secret), text[at:min(len(text), at+len(secret))]) {
				cut = at
			}
		}
	}
	return cut
}
