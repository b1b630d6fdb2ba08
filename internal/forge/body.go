package forge

import (
	"strings"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"

	"github.com/orch/orch/internal/text"
	"github.com/orch/orch/internal/text/markdown"
)

// Body is what orch has to say in a pull request, as Markdown. In the pull request it
// stands between comments, so that it can be renewed without touching what people write around it.
type Body struct {
	What, Why, Checked string
}

// topic is one field of a [Body].
type topic string

const (
	what    topic = "what"
	why     topic = "why"
	checked topic = "checked"
)

const (
	// maxBody is how many characters GitHub accepts.
	maxBody = 65_536
	// maxTopic leaves room in that for the three topics, and a template.
	maxTopic = 16_000
)

// block is the text of topics between its comments.
func (b Body) block(topics []topic) string {
	texts := map[topic]string{what: b.What, why: b.Why, checked: b.Checked}
	names := text.Each(topics, func(t topic) string { return string(t) })
	said := text.Join("\n\n", text.Each(topics, func(t topic) string { return cut(texts[t], maxTopic) })...)
	return text.Join("\n\n", "<!-- orch: "+strings.Join(names, " ")+" -->", said, "<!-- /orch -->")
}

// cut shortens s to limit bytes, at the end of a line.
func cut(s string, limit int) string {
	const notice = "\nThe rest is left out, for length."
	if len(s) <= limit {
		return s
	}
	return s[:strings.LastIndex(s[:limit-len(notice)], "\n")+1] + notice
}

var ownBlock = text.Pattern(`(?ms)^<!-- orch: ([a-z ]+) -->\r?$.*?^<!-- /orch -->(\r?)$`)

// renew returns the body of an open pull request, with b in place of what orch wrote there.
func (b Body) renew(old string) string {
	return ownBlock().ReplaceAllStringFunc(old, func(found string) string {
		m := ownBlock().FindStringSubmatch(found)
		return b.block(text.Each(strings.Fields(m[1]), func(name string) topic { return topic(name) })) + m[2]
	})
}

// fill puts each topic under the template's first heading that asks for it, and leaves all
// of the template as it is. A topic without a heading follows the first, or else leads.
func (b Body) fill(template string) string {
	template = strings.TrimSpace(strings.ReplaceAll(template, "\r\n", "\n"))
	after := map[topic]int{} // the number of the line that each follows
	for _, h := range headings(template) {
		if t := topicOf(h.title); t != "" && after[t] == 0 {
			after[t] = h.lastLine
		}
	}
	at := map[int][]topic{}
	for _, t := range []topic{what, why, checked} {
		line := after[t]
		if line == 0 {
			line = after[what]
		}
		at[line] = append(at[line], t)
	}
	var body strings.Builder
	for n, line := range strings.Split("\n"+template, "\n") {
		body.WriteString(line + "\n")
		if topics := at[n]; topics != nil {
			body.WriteString("\n" + b.block(topics) + "\n\n")
		}
	}
	return strings.TrimSpace(body.String()) + "\n"
}

var (
	// These headings are over boxes to tick, or ask about one kind of change.
	asksOther   = text.Pattern(`(?i)check ?list|\b(type|kind)s? of\b|breaking|release|changelog|screenshot`)
	asksChecked = text.Pattern(`(?i)\b(test|verif|validat|checked|qa\b)`)
	asksWhat    = text.Pattern(`(?i)\b(what|summary|descri|change|overview)`)
	asksWhy     = text.Pattern(`(?i)\b(why|motivation|context|reason|background|purpose|problem|issue)`)
)

func topicOf(heading string) topic {
	switch {
	case asksOther().MatchString(heading):
		return ""
	case asksChecked().MatchString(heading):
		return checked
	case asksWhat().MatchString(heading):
		return what
	case asksWhy().MatchString(heading):
		return why
	}
	return ""
}

type heading struct {
	title string
	// lastLine counts from 1.
	lastLine int
}

// boldLine serves many templates as a heading.
var boldLine = text.Pattern(`\A\*\*([^*]+)\*\*:?\s*\z`)

func headings(template string) (found []heading) {
	source := []byte(template)
	for block := markdown.Blocks(source, parser.NewFencedCodeBlockParser()).FirstChild(); block != nil; block = block.NextSibling() {
		if block.Lines().Len() == 0 {
			continue
		}
		first := block.Lines().At(0)
		h := heading{title: string(first.Value(source)), lastLine: strings.Count(template[:first.Start], "\n") + 1}
		switch {
		case block.Kind() == ast.KindParagraph && boldLine().MatchString(h.title):
		case block.Kind() != ast.KindHeading:
			continue
		case !strings.Contains(template[strings.LastIndex(template[:first.Start], "\n")+1:first.Start], "#"):
			h.lastLine += block.Lines().Len() // it is underlined
		}
		found = append(found, h)
	}
	return found
}
