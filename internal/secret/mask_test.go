package secret

import (
	"math/rand/v2"
	"strings"
	"testing"
)

func TestMasker(t *testing.T) {
	m := NewMasker(InEnv([]string{
		"API_KEY=12345678", "LONG_TOKEN=12345678-more", "db_password=say \"when\"", "SECRET=line one\nline two",
		"SHORT_KEY=1234567", "MONKEY=bananas!!", "KEY_FILE=/etc/keys",
	}))
	for text, want := range map[string]string{
		"a 12345678 b 12345678-more":   "a *** b ***",
		`say "when", {"say \"when\""}`: `***, {"***"}`,
		"line one\nline two":           "***",
		"1234567 bananas!! /etc/keys":  "1234567 bananas!! /etc/keys",
	} {
		if got := m.String(text); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestASecretIsMaskedHoweverJSONSpellsIt(t *testing.T) {
	m := NewMasker(InEnv([]string{`DB_PASSWORD=pa"ss&w/örd`}))
	for text, want := range map[string]string{
		`{"summary": "a\tb pa\"ss&w/örd <c>"}`:                  `{"summary": "a\tb *** <c>"}`,
		`5" of prose {"data": {"k": ["pa\"ss&w\/\u00F6rd"]}}`:   `5" of prose {"data": {"k": ["***"]}}`,
		`{"summary": "sent {\"p\": \"pa\\\"ss&w/\\u00f6rd\"}"}`: `{"summary": "sent {\"p\": \"***\"}"}`,
		`C:\dir "\u00f6\/"`: `C:\dir "\u00f6\/"`,
	} {
		if got := m.String(text); got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}

func TestMaskingDoesNotDependOnHowTextIsSplit(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	word := func(n int) string {
		letters := make([]byte, n)
		for i := range letters {
			letters[i] = "aab"[random.IntN(3)]
		}
		return string(letters)
	}
	for range 2000 {
		first, second := word(8), word(11)
		m := NewMasker(InEnv([]string{"A_KEY=" + first, "B_KEY=" + second}))
		text := word(5) + first + word(random.IntN(3)) + second + word(20) + " db://" + word(2) + ":" + word(3) + "@" + word(2) + "@host:" + word(1)

		var out strings.Builder
		w := m.Writer(&out)
		for rest := text; rest != ""; {
			n := 1 + random.IntN(min(9, len(rest)))
			_, _ = w.Write([]byte(rest[:n]))
			rest = rest[n:]
		}
		if err := w.Close(); err != nil || out.String() != m.String(text) {
			t.Fatalf("hiding %s and %s in %s: got %s, want %s", first, second, text, &out, m.String(text))
		}
	}
}
