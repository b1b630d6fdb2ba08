package diffview

import (
	"cmp"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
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

// Page is a review, ready for the page's script to draw.
type Page struct {
	Review
	// Changes stands in for the review's own.
	Changes []pageChange `json:"changes"`
	// Drawings holds the files of the changes, by the `drawing` of each.
	Drawings map[string]*Drawing `json:"drawings,omitempty"`
}

// Drawing is the files of one change, with their lines.
type Drawing struct {
	Files []pageFile `json:"files"`
	// Since is the files of the diff of the change's last round.
	Since []pageFile `json:"since,omitempty"`
}

type (
	pageChange struct {
		Change
		// Drawing names the change's entry in [Page.Drawings].
		Drawing string `json:"drawing"`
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

// WriteHTML writes r, which has been loaded, as one page that needs nothing else.
func (r *Review) WriteHTML(w io.Writer) error {
	return writePage(w, r.title(), r.page(nil), false)
}

// WriteServedHTML writes the page with the scripts that talk to its server. data is a [Page],
// with the fields that those scripts need.
func WriteServedHTML(w io.Writer, title string, data any) error {
	return writePage(w, title, data, true)
}

// writePage lets content reach the page only as JSON, which the script puts into text nodes. The
// page's security policy allows that one script, and no request but to the page's own server.
func writePage(w io.Writer, title string, data any, served bool) error {
	encoded, err := json.Marshal(data)
	if err != nil {
		return err
	}
	scripts := []string{"dom.js", "diff.js", "rounds.js", "change.js", "overview.js", "compare.js", "main.js"}
	styles, connect := []string{"page.css"}, "none"
	if served {
		scripts = append(scripts, "server.js", "drafts.js", "verdicts.js", "live.js")
		styles, connect = append(styles, "served.css"), "self"
	} else {
		scripts = append(scripts, "offline.js")
	}
	script := "'use strict';\n" + strings.Join(text.Each(scripts, pageFileText), "")
	style := strings.Join(text.Each(styles, pageFileText), "")
	_, err = strings.NewReplacer(
		"{{title}}", html.EscapeString(text.Line(title)), "{{connect}}", connect,
		"{{style}}", style, "{{style-hash}}", hash(style),
		"{{script}}", script, "{{script-hash}}", hash(script),
		"{{data}}", string(encoded),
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

// page draws r, but for the files that are among the known drawings.
func (r *Review) page(known map[string]*Drawing) Page {
	page, p := Page{Review: *r, Drawings: map[string]*Drawing{}}, painter{left: maxWholeBytes}
	p.SetLimit(runtime.GOMAXPROCS(0))
	for _, c := range r.Changes {
		change := pageChange{Change: *c, Drawing: c.drawingID()}
		change.Diff.Files = nil
		change.Rounds = text.Each(c.Rounds, func(round *Round) *Round {
			bare := *round
			bare.Diff.Files = nil
			return &bare
		})
		change.Breaches = text.Each(c.Violations, func(v job.Violation) pageBreach { return pageBreach{v, describeViolation(v)} })
		drawing := cmp.Or(page.Drawings[change.Drawing], known[change.Drawing])
		if drawing == nil {
			drawing = &Drawing{Files: p.draw(&c.Diff), Since: p.draw(c.since())}
		}
		page.Changes, page.Drawings[change.Drawing] = append(page.Changes, change), drawing
	}
	_ = p.Wait()
	return page
}

// since is the diff of c's last round, or an empty one.
func (c *Change) since() *Diff {
	if len(c.Rounds) == 0 {
		return &Diff{}
	}
	return &c.Rounds[len(c.Rounds)-1].Diff
}

// drawingID is the same for loaded changes whose files are drawn alike.
func (c *Change) drawingID() string {
	sum := sha256.New()
	for _, d := range []*Diff{&c.Diff, c.since()} {
		fmt.Fprintln(sum, d.Base, len(d.Files))
		for _, f := range d.Files {
			fmt.Fprintf(sum, "%q %q %s %s %s %v\n", f.OldPath, f.Path, f.Old.ID, f.New.Mode, f.New.ID, f.Violations)
		}
	}
	return hex.EncodeToString(sum.Sum(nil)[:12])
}

// painter draws files side by side.
type painter struct {
	errgroup.Group
	// left is what remains of [maxWholeBytes].
	left int
}

// draw returns d's files, which are drawn once Wait has returned.
func (p *painter) draw(d *Diff) []pageFile {
	files := make([]pageFile, len(d.Files))
	for i, f := range d.Files {
		p.left -= len(f.Old.content) + len(f.New.content)
		whole := p.left >= 0
		p.Go(func() error {
			files[i] = drawFile(d, f, whole)
			return nil
		})
	}
	return files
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
