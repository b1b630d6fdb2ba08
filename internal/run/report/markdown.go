package report

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/orch/orch/content"
	"github.com/orch/orch/internal/text"
)

// section is the content that belongs under one of a template's ## headings.
type section struct {
	heading string
	blocks  []string
}

// render fills a template, which is plain Markdown. Each section goes under its
// heading, after the template's own prose and in place of its empty table or
// fields. A section whose heading the template lacks goes at the end.
func render(root, template, preamble string, sections ...section) (string, error) {
	source, err := content.Read(root, "templates/"+template)
	if err != nil {
		return "", fmt.Errorf("read the template %s: %w", template, err)
	}
	parts := strings.Split("\n"+strings.ReplaceAll(string(source), "\r\n", "\n"), "\n## ")
	blocks := []string{strings.TrimSpace(parts[0]), preamble}
	for _, part := range parts[1:] {
		heading, body, _ := strings.Cut(part, "\n")
		i := slices.IndexFunc(sections, func(s section) bool { return strings.EqualFold(s.heading, strings.TrimSpace(heading)) })
		if i < 0 {
			blocks = append(blocks, "## "+strings.TrimSpace(part))
			continue
		}
		blocks = slices.Concat(blocks, []string{"## " + heading, prose(body, sections[i])}, sections[i].orNone())
		sections = slices.Delete(sections, i, i+1)
	}
	for _, s := range sections {
		blocks = slices.Concat(blocks, []string{"## " + s.heading}, s.orNone())
	}
	return text.Join("\n\n", blocks...) + "\n", nil
}

// prose is a template section's text less the placeholders that s replaces.
func prose(body string, s section) string {
	own := "\n" + strings.Join(s.blocks, "\n")
	lines := slices.DeleteFunc(strings.Split(body, "\n"), func(line string) bool {
		field, _, isField := strings.Cut(line, ":")
		return strings.HasPrefix(line, "|") && strings.HasPrefix(own, "\n|") ||
			isField && strings.HasPrefix(field, "- ") && strings.Contains(own, "\n"+field+":")
	})
	return strings.TrimSpace(strings.Join(lines, "\n"))
}

func (s section) orNone() []string {
	if len(text.NonEmpty(s.blocks...)) == 0 {
		return []string{"None."}
	}
	return s.blocks
}

// inline makes s one line of Markdown that says just what s says. Well-formed
// code spans are kept.
func inline(s string) string {
	s = text.Line(s)
	pieces := strings.Split(s, "`")
	if len(pieces)%2 == 0 || strings.Contains(s, "``") {
		pieces = []string{s}
	}
	for i := 0; i < len(pieces); i += 2 {
		pieces[i] = escape(pieces[i])
	}
	s = strings.TrimSpace(strings.Join(pieces, "`"))
	if s != "" && strings.ContainsRune("#>-+=", rune(s[0])) {
		s = `\` + s
	}
	rest := strings.TrimLeft(s, "0123456789")
	if marker, _, _ := strings.Cut(rest, " "); rest != s && (marker == "." || marker == ")") {
		s = strings.TrimSuffix(s, rest) + `\` + rest
	}
	return s
}

func escape(s string) string {
	var out strings.Builder
	previous := ' '
	for _, r := range s {
		// An underscore inside a word opens no emphasis.
		opens := r == '_' && !unicode.IsLetter(previous) && !unicode.IsDigit(previous)
		if opens || strings.ContainsRune("\\`*[<~&", r) {
			out.WriteByte('\\')
		}
		out.WriteRune(r)
		previous = r
	}
	return out.String()
}

// code makes s a code span.
func code(s string) string {
	s = text.Line(s)
	if s == "" {
		return ""
	}
	fence := text.Fence(s, "`")
	if fence != "`" {
		s = " " + s + " "
	}
	return fence + s + fence
}

func pathCode(path string) string { return code(text.Path(path)) }

// quoted sets off text of several lines. No line of it starts a line of the
// report, so even a tool that only looks for headings is not misled.
func quoted(s string) string {
	s = strings.TrimSpace(text.Block(s))
	if s == "" {
		return ""
	}
	fence := text.Fence(s, "```")
	return "> " + strings.ReplaceAll(fence+"\n"+s+"\n"+fence, "\n", "\n> ")
}

// table lays out cells that are Markdown already. With no rows it is "".
func table(head []string, rows [][]string) string {
	if len(rows) == 0 {
		return ""
	}
	line := func(cells []string) string {
		escaped := text.Each(cells, func(cell string) string { return strings.ReplaceAll(cell, "|", `\|`) })
		return "| " + strings.Join(escaped, " | ") + " |"
	}
	return line(head) + "\n" + strings.Repeat("|---", len(head)) + "|\n" + strings.Join(text.Each(rows, line), "\n")
}

// bullets lists the items that are not empty.
func bullets(items []string) string {
	return strings.Join(text.Each(text.NonEmpty(items...), func(item string) string { return "- " + item }), "\n")
}

// titled puts a ### heading over blocks, unless they are all empty.
func titled(title string, blocks ...string) string {
	if body := text.Join("\n\n", blocks...); body != "" {
		return "### " + title + "\n\n" + body
	}
	return ""
}
