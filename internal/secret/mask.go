package secret

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/orch/orch/internal/proc"
	"github.com/orch/orch/internal/text"
)

const masked = "***"

// Masker hides secrets, and the password of any URL. It is safe for concurrent use.
type Masker struct {
	mu      sync.Mutex
	secrets []string // longest first, so that one that holds another is hidden whole
}

// NewMasker returns a masker of the given secrets.
func NewMasker(secrets []Secret) *Masker {
	m := &Masker{}
	m.Add(secrets)
	return m
}

// Add has m, and the writers that it has made, hide more secrets from now on.
func (m *Masker) Add(secrets []Secret) {
	m.mu.Lock()
	defer m.mu.Unlock()
	values := slices.Clone(m.secrets)
	for _, s := range secrets {
		escaped, _ := json.Marshal(s.Value)
		values = append(values, s.Value, escape(s.Value), string(escaped[1:len(escaped)-1]))
	}
	slices.SortFunc(values, longestFirst)
	m.secrets = slices.Compact(values)
}

func (m *Masker) values() []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.secrets
}

func longestFirst(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) }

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
	secrets := m.values()
	if len(secrets) > 0 && strings.Contains(text, `\`) {
		text = betweenQuotes().ReplaceAllStringFunc(text, m.decoded)
	}
	for _, secret := range secrets {
		text = strings.ReplaceAll(text, secret, masked)
	}
	return MaskURLs(text)
}

// MaskURLs hides the passwords of the URLs in text, however short they are.
func MaskURLs(text string) string {
	return replaceUserInfo(text, func(info, password string) string {
		at := strings.LastIndex(info, password)
		return info[:at] + masked + info[at+len(password):]
	})
}

// replaceUserInfo replaces each "://user:password@" that holds a secret.
func replaceUserInfo(text string, replace func(info, password string) string) string {
	if !strings.Contains(text, "://") || !strings.Contains(text, "@") {
		return text
	}
	return userInfo().ReplaceAllStringFunc(text, func(info string) string {
		if password := passwordOf(info); password != "" {
			return replace(info, password)
		}
		return info
	})
}

// Writer hides secrets on their way to w, also one that spans two writes. It
// holds back only what could be the start of a secret; Close lets that through,
// and leaves w open. It is safe for concurrent use.
func (m *Masker) Writer(w io.Writer) io.WriteCloser { return &maskingWriter{masker: m, to: w} }

// Capture returns a writer that masks a program's output on its way to log. Once
// the program has ended, end returns the last keep bytes. Those are masked before
// they are cut, so that the cut cannot leave half a secret.
func (m *Masker) Capture(log io.Writer, keep int) (w io.Writer, end func() string) {
	tail := proc.NewTail(keep)
	masking := m.Writer(io.MultiWriter(tail, log))
	return masking, func() string {
		_ = masking.Close() // the log's owner learns of a full disk when it closes the log
		return strings.TrimSpace(tail.String())
	}
}

type maskingWriter struct {
	masker *Masker
	to     io.Writer

	mu   sync.Mutex
	held []byte
}

func (w *maskingWriter) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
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
	cut := m.beforeSecret(text, len(text))
	return m.beforeSecret(text, beforeURL(text[:cut]))
}

// beforeSecret moves cut back to the start of the secrets that may lie across it.
func (m *Masker) beforeSecret(text []byte, cut int) int {
	secrets := m.values()
	if len(secrets) == 0 {
		return cut
	}
	for at := cut - 1; at >= 0 && at > cut-len(secrets[0]); at-- {
		for _, secret := range secrets {
			if at+len(secret) > cut && bytes.HasPrefix([]byte(secret), text[at:min(len(text), at+len(secret))]) {
				cut = at
			}
		}
	}
	return cut
}

var begunURL = text.Pattern(`:(/(/[^` + endsUserInfo + `]*)?)?$`)

// beforeURL returns the length of text without a last URL whose password may be yet to end.
func beforeURL(text []byte) int {
	const longest = 512
	from := max(0, len(text)-longest)
	if found := begunURL().FindIndex(text[from:]); found != nil {
		return from + found[0]
	}
	return len(text)
}
