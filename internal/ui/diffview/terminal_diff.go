package diffview

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/text"
)

// Shades are the backgrounds of changed lines and of the changed words in them.
// They leave the foreground free for syntax colours.
type Shades struct{ added, addedWord, deleted, deletedWord text.Style }

// ShadesFor picks shades for a dark or light terminal, or nil if the
// environment does not promise enough colours.
func ShadesFor(dark bool) *Shades {
	full := os.Getenv("COLORTERM") == "truecolor" || os.Getenv("COLORTERM") == "24bit"
	switch {
	case full && dark:
		return &Shades{"48;2;18;46;30", "48;2;30;92;56", "48;2;58;26;31", "48;2;116;42;52"}
	case full:
		return &Shades{"48;2;228;247;233", "48;2;174;230;190", "48;2;253;234;236", "48;2;248;190;195"}
	case dark || !strings.Contains(os.Getenv("TERM"), "256color"):
		return nil // the darkest red and green of 256 colours drown the text
	}
	return &Shades{"48;5;194", "48;5;157", "48;5;224", "48;5;217"}
}

var classStyles = map[class]text.Style{
	classKeyword: text.Magenta, classType: text.Cyan, classFunction: text.Blue,
	classString: text.Yellow, classNumber: text.Yellow, classComment: text.Faint,
}

// note is a finding with its reviewer.
type note struct {
	job.Finding
	by string
}

func (p printer) file(c *Change, f *File) {
	facts := f.facts()
	if f.Status == Added || f.Status == Deleted {
		facts = slices.Insert(facts, 0, string(f.Status))
	}
	heading := text.Join("  ", p.Paint(text.Faint, "──")+" "+p.Paint(text.Bold, text.Path(f.Path)), p.Paint(text.Faint, strings.Join(facts, ", ")))
	if rest := p.Width - ansi.StringWidth(heading) - 1; rest > 0 {
		heading += " " + p.Paint(text.Faint, strings.Repeat("─", rest))
	}
	p.println("", heading)
	for _, v := range f.Violations {
		p.println(p.Paint(text.Red, "OUT OF SCOPE: "+text.Path(v.Path)+" is "+describeViolation(v)))
	}
	var notes []note
	for _, v := range c.Verdicts {
		for _, finding := range v.Findings {
			if finding.File == f.Path {
				notes = append(notes, note{finding, v.Reviewer})
			}
		}
	}
	if f.Folded != "" {
		p.println(p.Paint(text.Faint, "Folded; to see it: "+c.Diff.gitCommand(f)))
	} else if f.hasLines() {
		p.hunks(f, notes)
	}
}

func (p printer) hunks(f *File, notes []note) {
	var c colours
	if p.Colour {
		c = colour(f, false)
	}
	widest := 0
	for _, l := range f.Hunks[len(f.Hunks)-1].Lines {
		widest = max(widest, l.Old, l.New)
	}
	digits := max(3, len(strconv.Itoa(widest)))
	number := func(n int) string {
		if n == 0 {
			return strings.Repeat(" ", digits)
		}
		return fmt.Sprintf("%*d", digits, n)
	}
	margin := strings.Repeat(" ", 2*digits+2)
	for _, h := range f.Hunks {
		if first := h.Lines[0]; max(first.Old, first.New) > 1 {
			p.println(p.Fit(p.Paint(text.Faint, text.Join(" ", margin+"⋯", text.Line(h.Section)))))
		}
		for _, l := range h.Lines {
			p.println(p.Paint(text.Faint, number(l.Old)+" "+number(l.New)) + " " + p.line(l, c.segments(l)))
			if l.NoNewline {
				p.println(p.Paint(text.Faint, margin+`\ no newline at the end`))
			}
			for _, n := range notes {
				if n.Line == l.New && !l.deleted() {
					p.println(p.Hang(margin+p.Paint(text.Yellow, "▲ "+text.Line(text.Join(", ", n.by, n.Severity))+": "), text.Line(n.Summary)))
				}
			}
		}
	}
}

// line draws a line's sign and text.
func (p printer) line(l Line, segments []segment) string {
	const reverse = ";7"
	var shades Shades
	if p.Shades != nil {
		shades = *p.Shades
	}
	sign, ink, shade, wordShade := " ", text.Plain, text.Plain, text.Plain
	if l.added() {
		sign, ink, shade, wordShade = "+", text.Green, shades.added, shades.addedWord
	} else if l.deleted() {
		sign, ink, shade, wordShade = "-", text.Red, shades.deleted, shades.deletedWord
	}
	over := func(foreground, background text.Style) text.Style {
		return text.Style(text.Join(";", string(foreground), string(background)))
	}
	var out strings.Builder
	out.WriteString(p.Paint(over(ink, shade), sign))
	for _, s := range segments {
		style := over(classStyles[s.class], shade)
		switch {
		case s.changed && shade != "":
			style = over(classStyles[s.class], wordShade)
		case s.changed:
			style = ink + reverse
		case ink != text.Plain && shade == "":
			style = ink
		}
		if p.Width > 0 { // the margin would throw tab stops off
			s.text = strings.ReplaceAll(s.text, "\t", "    ")
		}
		out.WriteString(p.Paint(style, s.text))
	}
	if shade != "" {
		out.WriteString(p.Paint(shade, ansi.EraseLineRight))
	}
	return out.String()
}
