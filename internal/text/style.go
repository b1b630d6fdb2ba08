package text

import (
	"encoding/json"
	"io"
	"os"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"github.com/charmbracelet/x/term"
)

// Style is a terminal's code for a colour or weight. The colours are the
// terminal's own sixteen, so they suit any theme.
type Style string

// The styles.
const (
	Plain   Style = ""
	Bold    Style = "1"
	Faint   Style = "2"
	Red     Style = "31"
	Green   Style = "32"
	Yellow  Style = "33"
	Blue    Style = "34"
	Magenta Style = "35"
	Cyan    Style = "36"
)

// Screen is what is known of the place where text is shown. The zero value is
// a pipe or a file.
type Screen struct {
	Colour bool
	Width  int // 0 if lines may be of any length
}

// ScreenOf describes w. It honours NO_COLOR.
func ScreenOf(w io.Writer) Screen {
	file, ok := w.(*os.File)
	if !ok || !term.IsTerminal(file.Fd()) || os.Getenv("TERM") == "dumb" {
		return Screen{}
	}
	width, _, _ := term.GetSize(file.Fd()) // 0 if it is not known
	if width < 20 {
		width = 80
	}
	return Screen{Colour: os.Getenv("NO_COLOR") == "", Width: width}
}

// Terminal reports whether a person is looking.
func (s Screen) Terminal() bool { return s.Width > 0 }

// Paint styles str, which must be safe already.
func (s Screen) Paint(style Style, str string) string {
	if !s.Colour || style == Plain || str == "" {
		return str
	}
	return "\x1b[" + string(style) + "m" + str + "\x1b[m"
}

// Fit cuts a painted line to the screen's width.
func (s Screen) Fit(line string) string {
	if !s.Terminal() {
		return line
	}
	return ansi.Truncate(line, s.Width, "…")
}

// Hang puts lead before str, and lines up str's further lines beneath its first.
// On a terminal it wraps them.
func (s Screen) Hang(lead, str string) string {
	indent := ansi.StringWidth(lead)
	if s.Width-indent >= 20 {
		str = ansi.Wrap(str, s.Width-indent, "")
	}
	return lead + strings.ReplaceAll(str, "\n", "\n"+strings.Repeat(" ", indent))
}

// Pad fills a painted cell with spaces up to width.
func Pad(cell string, width int) string {
	return cell + strings.Repeat(" ", max(0, width-ansi.StringWidth(cell)))
}

// Columns aligns rows of painted cells, and leaves out columns that are empty.
func Columns(rows [][]string) []string {
	var widths []int
	for _, row := range rows {
		for i, cell := range row {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], ansi.StringWidth(cell))
		}
	}
	lines := make([]string, len(rows))
	for r, row := range rows {
		var line strings.Builder
		for i, cell := range row {
			if widths[i] > 0 {
				line.WriteString(Pad(cell, widths[i]+2))
			}
		}
		lines[r] = strings.TrimRight(line.String(), " ")
	}
	return lines
}

// Word quotes s, if need be, as one word of a command that a person will type.
func Word(s string) string {
	const safe = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./:@+=,"
	if s != "" && strings.Trim(s, safe) == "" {
		return s
	}
	return Quote(Line(s))
}

// Quote makes s one word for a shell, whatever it holds.
func Quote(s string) string { return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'" }

// Flag spells a flag of such a command, once for each value that is not empty.
func Flag(name string, values ...string) (spelt string) {
	for _, value := range values {
		if value != "" {
			spelt += " " + name + " " + Word(value)
		}
	}
	return spelt
}

// WriteJSON writes value as indented JSON, for a person as well as a program.
func WriteJSON(w io.Writer, value any) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}
