package text_test

import (
	"strings"
	"testing"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/orch/orch/internal/text"
)

func TestWording(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ got, want string }{
		{text.Line("a\r\nb\tc\n"), "a b c"},
		{text.Line("\x1b[1;31mFAIL\x1b[0m"), "FAIL"},
		{text.Line("\x1b]0;title\a\x1b[2J"), `\x1b]0;title\a\x1b[2J`},
		{text.Line("a\u202eb\u009b\xff é 👩\u200d💻"), `a\u202eb\u009b\xff é 👩` + "\u200d💻"},
		{text.FirstLine("\n one\r\ntwo"), "one"},
		{text.Block("a\r\n\tb\rc"), "a\n\tb\\rc"},
		{text.Exact("\x1b[31ma\r"), `\x1b[31ma\r`},
		{text.Path("docs/café menu.md"), "docs/café menu.md"},
		{text.Path("a\nb"), `"a\nb"`},
		{text.Path(`a\nb`), `"a\\nb"`},
		{text.Path("a "), `"a "`},
		{text.Path("a\u202e"), `"a\u202e"`},
		{text.Clip("héllo", 5), "héllo"},
		{text.Clip("héllo", 4), "hél…"},
		{text.Count(1, "file"), "1 file"},
		{text.Count(1234567, "file"), "1,234,567 files"},
		{text.Number(-123), "-123"},
		{text.Duration(9999 * time.Millisecond), "9.9s"},
		{text.Duration(187 * time.Second), "3m07s"},
		{text.Duration(62 * time.Minute), "1h02m"},
		{text.Bytes(999_999), "1.0 MB"},
		{text.Dollars(0.0012), "$0.0012"},
		{text.List([]string{"a", "b", "c"}, 2), "a, b and 1 more"},
	} {
		if c.got != c.want {
			t.Errorf("got %q, want %q", c.got, c.want)
		}
	}
}

func FuzzNothingActsOnTheTerminal(f *testing.F) {
	f.Add("\x1b\x1b[0m[2J\r\n\xc2\x1b[m\x9b")
	f.Fuzz(func(t *testing.T, s string) {
		block := strings.NewReplacer("\n", "", "\t", "").Replace(text.Block(s))
		for _, shown := range []string{text.Line(s), text.Path(s), block} {
			if !utf8.ValidString(shown) || strings.ContainsFunc(shown, unicode.IsControl) {
				t.Errorf("%q is shown as %q", s, shown)
			}
		}
	})
}
