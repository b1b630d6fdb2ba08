package diffview

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"encoding/json"
	"html"
	"io"
	"runtime"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/text"
)

//go:embed page
var pageFiles embed.FS

func pageFileText(name string) string {
	content, _ := pageFiles.ReadFile("page/" + name) // it is built in
	return string(content)
}

// maxWholeBytes is how much of a page's files is coloured and brings its
// unchanged lines along. Lexing takes over a second a megabyte.
const maxWholeBytes = 2 << 20

// The page's data is the review, with each file's hunks ready to draw.
type (
	pageData struct {
		Run     *Run         `json:"run,omitempty"`
		Changes []pageChange `json:"changes"`
	}
	pageChange struct {
		Change
		Files []pageFile `json:"files"`
		// Breaches words the violations.
		Breaches []pageBreach `json:"breaches,omitempty"`
	}
	pageBreach struct {
		job.Violation
		Why string `json:"why"`
	}
	pageFile struct {
		File
		Facts   []string   `json:"facts,omitempty"`
		Command string     `json:"command,omitempty"`
		Drawn   []pageHunk `json:"drawn,omitempty"`
		// Whole is every line of the new file, for the reader to open between hunks.
		Whole [][]string `json:"whole,omitempty"`
	}
	pageHunk struct {
		Section string     `json:"section,omitempty"`
		Lines   []pageLine `json:"lines"`
	}
	pageLine struct {
		Old       int  `json:"o,omitempty"`
		New       int  `json:"n,omitempty"`
		Partner   int  `json:"p,omitempty"`
		NoNewline bool `json:"e,omitempty"`
		// Segments alternate between a CSS class and its text.
		Segments []string `json:"s"`
	}
)

// WriteHTML writes r as one page that needs nothing else.
//
// Content reaches the page only as JSON, and the script puts it into text
// nodes. The page's security policy allows that one script and no request.
func (r *Review) WriteHTML(w io.Writer) error {
	data, err := json.Marshal(r.pageData())
	if err != nil {
		return err
	}
	scripts := text.Each([]string{"dom.js", "diff.js", "change.js", "overview.js", "main.js"}, pageFileText)
	script, style := "'use strict';\n"+strings.Join(scripts, ""), pageFileText("page.css")
	_, err = strings.NewReplacer(
		"{{title}}", html.EscapeString(text.Line(r.title())),
		"{{style}}", style, "{{style-hash}}", hash(style),
		"{{script}}", script, "{{script-hash}}", hash(script),
		"{{data}}", string(data),
	).WriteString(w, pageFileText("page.html"))
	return err
}

func hash(source string) string {
	sum := sha256.Sum256([]byte(source))
	return "sha256-" + base64.StdEncoding.EncodeToString(sum[:])
}

func (r *Review) title() string {
	if r.Run == nil {
		return r.Changes[0].Name
	}
	return r.Run.ID
}

func (r *Review) pageData() pageData {
	data := pageData{Run: r.Run}
	var drawing errgroup.Group
	drawing.SetLimit(runtime.GOMAXPROCS(0))
	left := maxWholeBytes
	for _, c := range r.Changes {
		change := pageChange{Change: *c, Files: make([]pageFile, len(c.Diff.Files))}
		change.Diff.Files = nil
		change.Breaches = text.Each(c.Violations, func(v job.Violation) pageBreach { return pageBreach{v, describeViolation(v)} })
		for i, f := range c.Diff.Files {
			left -= len(f.Old.content) + len(f.New.content)
			whole := left >= 0
			drawing.Go(func() error {
				change.Files[i] = drawFile(&c.Diff, f, whole)
				return nil
			})
		}
		data.Changes = append(data.Changes, change)
	}
	_ = drawing.Wait()
	return data
}

func drawFile(d *Diff, f *File, whole bool) pageFile {
	page := pageFile{File: *f, Facts: f.facts()}
	page.Hunks = nil
	if f.Folded == Large {
		page.Command = d.gitCommand(f)
	}
	if !f.hasLines() {
		return page
	}
	var c colours
	if whole {
		c = colour(f, true)
	}
	for _, h := range f.Hunks {
		hunk := pageHunk{Section: h.Section}
		for _, l := range h.Lines {
			hunk.Lines = append(hunk.Lines, pageLine{l.Old, l.New, l.partner, l.NoNewline, flatten(c.segments(l))})
		}
		page.Drawn = append(page.Drawn, hunk)
	}
	if whole && f.Status != Added {
		for line := range strings.Lines(f.New.content) {
			number := len(page.Whole) + 1
			unchanged := Line{Old: number, New: number, Text: strings.TrimSuffix(line, "\n")}
			page.Whole = append(page.Whole, flatten(c.segments(unchanged)))
		}
	}
	return page
}

func flatten(segments []segment) []string {
	flat := make([]string, 0, 2*len(segments))
	for _, s := range segments {
		class := string(s.class)
		if s.changed {
			class += " w"
		}
		flat = append(flat, class, s.text)
	}
	return flat
}
