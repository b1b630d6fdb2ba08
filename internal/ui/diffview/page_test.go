package diffview_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"github.com/orch/orch/internal/test/orchtest"
)

// browser is a tab of real Chromium, which records every request and error.
type browser struct {
	t   *testing.T
	ctx context.Context

	mu       sync.Mutex
	requests []string
	errors   []string
}

func newBrowser(t *testing.T) *browser {
	t.Helper()
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(orchtest.Need(t, "chromium")), chromedp.DisableGPU, chromedp.WindowSize(1400, 900),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"), chromedp.WSURLReadTimeout(2*time.Minute))
	if os.Geteuid() == 0 { // Chromium has no sandbox for root
		options = append(options, chromedp.NoSandbox)
	}
	ctx, stopBrowser := chromedp.NewExecAllocator(context.WithoutCancel(t.Context()), options...)
	t.Cleanup(stopBrowser)
	b := &browser{t: t}
	ctx, closeTab := chromedp.NewContext(ctx, chromedp.WithListener(b.record))
	t.Cleanup(closeTab)
	b.ctx = ctx
	return b
}

func (b *browser) record(event any) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch e := event.(type) {
	case *network.EventRequestWillBeSent:
		b.requests = append(b.requests, e.Request.URL)
	case *runtime.EventExceptionThrown:
		b.errors = append(b.errors, fmt.Sprintf("%+v", e.ExceptionDetails.Exception))
	case *log.EventEntryAdded: // where the security policy says what it stopped
		b.errors = append(b.errors, e.Entry.Text)
	}
}

func (b *browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	if err := chromedp.Do(b.ctx, steps...); err != nil {
		b.t.Fatal(err)
	}
}

// open has orch write a page and shows it. The function that it returns checks
// that the page asked for nothing and raised no error.
func (b *browser) open(r *orchtest.Repo, args ...string) (checkQuiet func()) {
	b.t.Helper()
	path := filepath.Join(b.t.TempDir(), "review.html")
	r.Orch(0, append([]string{"review", "--html", path}, args...)...)
	b.do(chromedp.Navigate("file://" + path))
	return func() {
		b.t.Helper()
		b.mu.Lock()
		defer b.mu.Unlock()
		if !slices.Equal(b.requests, []string{"file://" + path}) || len(b.errors) > 0 {
			b.t.Errorf("requests: %q\nerrors: %q", b.requests, b.errors)
		}
		b.requests = nil
	}
}

// await waits until the text of some element that fits selector holds want.
func (b *browser) await(selector, want string) {
	b.t.Helper()
	b.until(fmt.Sprintf("[...document.querySelectorAll(%q)].some(e => e.checkVisibility() && e.textContent.includes(%q))", selector, want))
}

func (b *browser) until(expression string) {
	b.t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		holds, err := chromedp.Run(b.ctx, chromedp.Evaluate[bool]("Boolean("+expression+")"))
		if holds {
			return
		}
		if err != nil || time.Now().After(deadline) {
			b.mu.Lock()
			defer b.mu.Unlock()
			b.t.Fatalf("never true: %s\n%v\nerrors: %q", expression, err, b.errors)
		}
	}
}

func (b *browser) press(keys string) { b.t.Helper(); b.do(chromedp.KeyEvent(keys)) }

func (b *browser) click(selector string) { b.t.Helper(); b.do(chromedp.Click(chromedp.CSS(selector))) }

const (
	markup     = `</script><script>pwned=1</script><img src=x onerror=pwned=1><!--{{script}}`
	markupName = `<script>pwned=1<img src=x onerror=pwned=1>.go`
)

const pagePlan = `goal: '` + markup + `'
validate: ['true']
barrier_rules: {min_success_ratio: 0.2}
reviewers: {spec: {agent: lint}}
agents:
  lint: {command: 'echo "{\"pass\": true, \"findings\": [{\"file\": \"main.go\", \"line\": 20, \"summary\": \"<b>far from the hunk</b>\"}]}"'}
workers:
  - id: first
    goal: '` + markup + `'
    run: cp -R "$FROM"/. . && cat report.json >>"$ORCH_REPORT"
    allowed_artifacts: ['**']
    review: [spec]
  - {id: clash, run: echo other >shared.txt, allowed_artifacts: [shared.txt]}
  - {id: rogue, run: echo x >a.txt; echo x >z.txt, allowed_artifacts: [a.txt], depends_on: [first]}
`

func TestPage(t *testing.T) {
	t.Parallel()
	b := newBrowser(t)
	tail := numbered("// filler", 40)
	r := orchtest.NewRepo(t, orchtest.Files{
		"orch.yaml": pagePlan, "main.go": "package main\n\nconst limit = 10\n" + tail, "shared.txt": "base\n",
		"report.json": `{"type": "ready", "summary": "` + markup + `"}` + "\n",
	})
	from := r.In(t.TempDir())
	from.Write(orchtest.Files{markupName: markup + "\n", "main.go": "package main\n\nconst limit = 25\n" + tail, "shared.txt": "first\n"})
	r.Env = append(r.Env, "FROM="+from.Dir)
	r.Orch(3, "phase", "run")
	checkQuiet := b.open(r)

	b.await("h1", markup)
	b.await(".list td", markup)
	b.await(".matrix td.bad", "1")
	b.await(".graph text", "rogue")
	b.until(`document.querySelectorAll('.graph path').length === 1 && document.querySelectorAll('.track i.bad').length === 2`)

	b.press("n")
	b.await("h1", "first")
	b.await("dd", markup)
	b.press("j")
	b.await(".current .path", markupName)
	b.await(".current .code.add", markup)
	b.press("j")
	b.await(".current .add .n.w", "25")
	b.await(".current .k", "const")
	b.await(`.current tr:has([data-n="20"]) + tr .finding`, "<b>far from the hunk</b>")
	b.click(".current .gap button")
	b.await(".current .code", "// filler 9")
	b.until(`document.querySelector('.current tr:has(.del)').querySelector('.add')`)
	b.press("s")
	b.until(`!document.querySelector('.current tr:has(.del)').querySelector('.add')`)
	b.press("sv")
	b.await("#files .viewed", "main.go")
	b.await(".current .path", "shared.txt")

	b.click(`#changes a[href="#/rogue"]`)
	b.await(".file:first-of-type.flagged", "z.txt is outside the allowed paths")
	if _, err := chromedp.Run(b.ctx, chromedp.Evaluate[bool]("history.back(), true")); err != nil {
		t.Fatal(err)
	}
	b.await("h1", "first")
	b.press("o")
	b.await("h2", "Timeline")
	b.until(`getComputedStyle(document.body).backgroundColor === 'rgb(255, 255, 255)'`)
	b.press("t")
	b.until(`getComputedStyle(document.body).backgroundColor !== 'rgb(255, 255, 255)'`)
	b.until(`!('pwned' in window) && !document.querySelector('img') && document.scripts.length === 2`)
	checkQuiet()

	checkQuiet = b.open(manyFiles(t, 5000), "work")
	b.await("h2", "5,000 files")
	b.click("#files .more")
	b.await(".current .code.add", "number 150")
	b.press("k")
	b.await(".current .code.add", "number 149")
	b.press("/\b4999\r") // unlike a keyboard, chromedp also types the key that the page took
	b.await(".current .code.add", "number 4999")
	b.until(`document.querySelectorAll('.file').length === 1`)
	checkQuiet()
}

// manyFiles has a branch that adds n files, which were never on disk.
func manyFiles(t *testing.T, n int) *orchtest.Repo {
	t.Helper()
	r := orchtest.NewRepo(t, nil)
	var stream strings.Builder
	stream.WriteString("commit refs/heads/work\ncommitter T <t@example.com> 0 +0000\ndata 0\nfrom refs/heads/main\n")
	for i := range n {
		fmt.Fprintf(&stream, "M 100644 inline d%02d/f%04d.txt\ndata <<END\nnumber %d\nEND\n", i/100, i, i)
	}
	cmd := r.Command("git", "fast-import", "--quiet")
	cmd.Stdin, cmd.Stderr = strings.NewReader(stream.String()), os.Stderr
	if err := cmd.Run(); err != nil {
		t.Fatal(err)
	}
	return r
}
