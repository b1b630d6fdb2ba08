package brief

import (
	"strings"

	"github.com/orch/orch/internal/text"
)

// page builds Markdown. Whatever has no content is left out, with its heading.
type page struct{ out strings.Builder }

func (p *page) String() string { return strings.TrimSuffix(p.out.String(), "\n") }

func (p *page) paragraph(body string) {
	if trimmed := strings.TrimSpace(body); trimmed != "" {
		p.out.WriteString(trimmed + "\n\n")
	}
}

func (p *page) heading(title string) { p.paragraph("## " + title) }

func (p *page) section(title, body string) {
	if strings.TrimSpace(body) != "" {
		p.heading(title)
		p.paragraph(body)
	}
}

func (p *page) list(lead string, items []string) {
	if len(items) > 0 {
		p.paragraph(lead + "\n" + bullets(items))
	}
}

// fenced sets body in a fence that nothing in body can close.
func (p *page) fenced(language, body string) {
	if body == "" {
		return
	}
	longest := 2
	for run := range strings.FieldsFuncSeq(body, func(r rune) bool { return r != '`' }) {
		longest = max(longest, len(run))
	}
	fence := strings.Repeat("`", longest+1)
	p.paragraph(fence + language + "\n" + strings.TrimSuffix(body, "\n") + "\n" + fence)
}

func bullets(items []string) string {
	return strings.Join(text.Each(items, func(item string) string {
		return "- " + strings.ReplaceAll(strings.TrimSpace(item), "\n", "\n  ")
	}), "\n")
}

func blockquote(body string) string {
	if body == "" {
		return ""
	}
	return "> " + strings.ReplaceAll(body, "\n", "\n> ")
}

func quoted(items []string) []string {
	return text.Each(items, func(item string) string { return "`" + item + "`" })
}
