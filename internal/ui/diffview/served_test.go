package diffview_test

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"

	"github.com/orch/orch/internal/test/orchtest"
)

const servedPlan = `agent: mine
agents: {mine: {command: sh agent.sh}}
validate: ['true']
workers:
  - {id: api, goal: Limit the requests, allowed_artifacts: [limit.go], review: [human]}
  - {id: docs, goal: Describe the limit, allowed_artifacts: [README.md], review: [human]}
`

// servedAgent mends its file only if its brief quotes the lines and the comment. If there is
// a $GATE, docs waits at it.
const servedAgent = `brief=$(cat)
told() { case $brief in *"$1"*) ;; *) echo "not told: $1"; exit 1 ;; esac; }
case $ORCH_WORKER_ID.$ORCH_ATTEMPT in
api.1) { printf 'package api\n\nconst limit = 10\nconst burst = 1\n'; seq -f '// line %g' 5 90; } >limit.go; echo TASK_COMPLETE ;;
docs.1) printf '# API\n\nThere is a limmit.\n' >README.md; echo TASK_COMPLETE ;;
api.3) { echo '// Package api limits.'; cat limit.go; } >limit.new; mv limit.new limit.go; echo TASK_COMPLETE ;;
api.*)
	told 'Comment 1, on limit.go:3-4'; told 'const limit = 10
const burst = 1'; told 'Allow more </script>'
	{ printf 'package api\n\nconst limit = 25\nconst burst = 1\n'; seq -f '// line %g' 5 90; } >limit.go
	echo '{"type": "ready", "dispositions": [{"finding": "comment 1", "applied": true, "reason": "<img src=x onerror=pwned=1> it is 25"}]}' ;;
docs.*)
	told 'Comment 2, on README.md:3'; told 'Spelling'; read -r _ <"$GATE"
	printf '# API\n\nThere is a limit.\n' >README.md; echo TASK_COMPLETE ;;
esac
`

func waitingRun(t *testing.T) *orchtest.Repo {
	t.Helper()
	r := orchtest.NewRepo(t, orchtest.Files{"orch.yaml": servedPlan, "agent.sh": servedAgent})
	r.Orch(4, "phase", "run")
	return r
}

// serve starts `orch review --serve`, and returns the address that it prints.
func serve(t *testing.T, r *orchtest.Repo, args ...string) (address string, stop func()) {
	t.Helper()
	cmd := r.Command(orchtest.Binary(t, "orch"), append([]string{"review", "--serve"}, args...)...)
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	cmd.Stderr = t.Output()
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() })
	line, err := bufio.NewReader(stdout).ReadString('\n')
	if err != nil {
		t.Fatal(err)
	}
	return strings.TrimSpace(line), func() {
		t.Helper()
		if err := cmd.Cancel(); err != nil {
			t.Fatal(err)
		}
		if err := cmd.Wait(); err != nil {
			t.Errorf("after Ctrl-C: %v", err)
		}
	}
}

func evaluate[T any](b *browser, expression string) T {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](expression))
	if err != nil {
		b.t.Fatal(err)
	}
	return value
}

// pointAt returns the middle of the first element for which the JavaScript test of e holds.
func (b *browser) pointAt(selector, test string) (x, y float64) {
	b.t.Helper()
	found := fmt.Sprintf("[...document.querySelectorAll(%q)].find(e => e.checkVisibility() && %s)", selector, test)
	b.until(found)
	point := evaluate[[2]float64](b, "(e => { e.scrollIntoView({block: 'nearest'}); const r = e.getBoundingClientRect(); return [r.x + r.width / 2, r.y + r.height / 2] })("+found+")")
	return point[0], point[1]
}

func (b *browser) push(selector, label string) {
	b.t.Helper()
	b.do(chromedp.MouseClickXY(b.pointAt(selector, fmt.Sprintf("e.textContent.includes(%q)", label))))
}

// comment drags the mouse over the numbers of some new lines, and types.
func (b *browser) comment(first, last int, text string) {
	b.t.Helper()
	at := func(line int) (x, y float64) {
		return b.pointAt("td.number.add", fmt.Sprintf("e.dataset.n === '%d'", line))
	}
	x, from := at(first)
	_, to := at(last)
	left := chromedp.ButtonLeft
	b.do(chromedp.MouseEvent(input.DispatchMouseEventTypeMousePressed, x, from, left, chromedp.ClickCount(1)),
		chromedp.MouseEvent(input.DispatchMouseEventTypeMouseMoved, x, to, left), chromedp.MouseEvent(input.DispatchMouseEventTypeMouseReleased, x, to, left, chromedp.ClickCount(1)))
	b.until("document.activeElement.matches('.draft textarea')")
	b.press(text)
}

func TestCommentsAndVerdictsInTheBrowser(t *testing.T) {
	t.Parallel()
	b, r := newBrowser(t), waitingRun(t)
	gate, before := filepath.Join(t.TempDir(), "gate"), r.Git("rev-parse", "main")
	if err := syscall.Mkfifo(gate, 0o600); err != nil {
		t.Fatal(err)
	}
	r.Env = append(r.Env, "GATE="+gate)
	address, stop := serve(t, r, "api")
	b.do(chromedp.Navigate(address))

	const first = "Allow more </script><img src=x onerror=pwned=1>"
	b.comment(3, 4, first)
	b.until("!saving")
	b.do(chromedp.Reload())
	b.await(`tr:has([data-n="4"]) + tr .draft`, "lines 3-4")
	b.until(fmt.Sprintf("document.querySelector('.draft textarea').value === %q", first))
	b.push("#changes a", "docs")
	b.await("#main h1", "docs") // api has a line 3 too
	b.comment(3, 3, "Spelling")
	b.push("#bar button", "Approve")
	b.await("#bar", "1 unsent comment for docs")
	b.push("#changes a", "api")
	b.push("#bar button", "Send 2 comments")
	b.await("#send", first)
	b.push("#send button", "Send")

	// No run was live. api is done while docs still works.
	b.await("h2 a[aria-current]", "Since the comments")
	b.await(".add .w", "25")
	b.await("#brief .comment", "the worker says: donethese lines changed"+first+"<img src=x onerror=pwned=1> it is 25")
	b.await(`tr:has([data-n="4"]) + tr .comment`, first)

	// News of docs takes neither the reader's place nor their caret.
	b.push("h2 a", "All changes")
	b.comment(80, 80, "Hm")
	const place = "document.activeElement.getBoundingClientRect().top"
	top := evaluate[float64](b, place)
	if err := os.WriteFile(gate, []byte("go\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	b.until(`data.run.status === 'waiting'`)
	b.press("m")
	b.until(fmt.Sprintf("scrollY > 500 && document.activeElement.value === 'Hmm' && %s === %v", place, top))

	// Work that changes while it is read waits to be asked for. A draft then follows its line.
	r.Orch(4, "review", "api", "--comment", "limit.go:1: Say what it is for")
	b.until(`latest.run.status === 'waiting' && latest.workers.api.tree !== view.change.tree`)
	b.await(".draft", "line 80")
	b.push("#bar button", "Show")
	b.await(`tr:has([data-n="81"]) + tr .draft`, "line 81")
	b.push(".draft button", "Delete")
	b.push("#bar button", "Approve")
	b.await("#bar", "approved")

	b.push("#changes a", "docs")
	b.await(".code.add", "There is a limit.")
	b.await("#brief .comment", "the worker gave no answerthese lines changed")
	b.push("#bar button", "Approve")
	b.await("#bar", "orch land")
	b.until(`!('pwned' in window) && !document.querySelector('img') && !document.querySelector('.draft') && !saving`)
	b.mu.Lock()
	if len(b.errors) > 0 {
		t.Errorf("errors: %q", b.errors)
	}
	b.mu.Unlock()
	stop()

	if now := r.Git("rev-parse", "main"); now != before {
		t.Errorf("main has moved unasked, to %s", now)
	}
	r.Orch(0, "land")
	if api, docs := r.Read("limit.go"), r.Read("README.md"); !strings.Contains(api, "limit = 25") || !strings.Contains(docs, "a limit.") {
		t.Errorf("the fixes have not landed:\n%s\n%s", api, docs)
	}
	pickInTheBrowser(t, b)

	// The page of a single worker opens on its diff.
	r = orchtest.NewRepo(t, orchtest.Files{"orch.yaml": "workers: [{id: only, run: echo alone >note, allowed_artifacts: note}]\n"})
	r.Orch(0, "phase", "run", "--no-land")
	b.open(r)
	b.await(".code.add", "alone")
}

// exchange is one request to the test's own server, and how it is to be answered.
type exchange struct {
	method, path, host, origin, body string
	status                           int
	says                             string
}

func (e exchange) check(t *testing.T, server *url.URL) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), e.method, "http://"+server.Host+e.path, strings.NewReader(e.body))
	if err != nil {
		t.Fatal(err)
	}
	request.Host = e.host
	if e.origin != "" {
		request.Header.Set("Origin", e.origin)
	}
	response, err := new(http.Transport).RoundTrip(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if said, _ := io.ReadAll(response.Body); response.StatusCode != e.status || !strings.Contains(string(said), e.says) {
		t.Errorf("%+v: got %d %.200s", e, response.StatusCode, said)
	}
}

func TestTheServerTakesOnlyItsOwnPagesWordOnWhatItShowed(t *testing.T) {
	t.Parallel()
	r := waitingRun(t)
	address, stop := serve(t, r)
	server, err := url.Parse(address)
	if err != nil || server.Hostname() != "127.0.0.1" {
		t.Fatalf("it listens at %s: %v", address, err)
	}
	page, own, port := server.Path, "http://"+server.Host, server.Port()
	branch := r.Git("for-each-ref", "--format=%(refname)", "refs/heads/*/*/api")
	tree, otherTree := r.Git("rev-parse", branch+"^{tree}"), r.Git("rev-parse", "main^{tree}")
	verdict := func(word, tree string) string {
		return fmt.Sprintf(`{"verdict": %q, "worker": "api", "tree": %q, "text": "No"}`, word, tree)
	}
	approval := verdict("approve", tree)
	round := fmt.Sprintf(`{"comments": [{"id": "a", "worker": "api", "tree": %q, "text": "x"}, {"id": "b", "worker": "docs", "tree": %[1]q, "text": "y"}]}`, tree)
	for _, e := range []exchange{
		{method: "GET", path: page, status: 200, says: "Limit the requests"},
		{method: "GET", path: page, host: "localhost:" + port, status: 200},
		{method: "GET", path: "/", status: 403},
		{method: "GET", path: page[:len(page)-2] + "/", status: 403},
		{method: "GET", path: page, host: "elsewhere.example:" + port, status: 403},
		{method: "GET", path: page, origin: "http://elsewhere.example", status: 403},
		{method: "POST", path: "/verdict", origin: own, body: approval, status: 403},
		{method: "POST", path: page + "verdict", body: approval, status: 403},
		{method: "POST", path: page + "verdict", origin: "null", body: approval, status: 403},
		{method: "POST", path: page + "verdict", origin: "http://127.0.0.1:1", body: approval, status: 403},
		{method: "POST", path: page + "verdict", host: "elsewhere.example:" + port, origin: "http://elsewhere.example:" + port, body: approval, status: 403},
		{method: "POST", path: page + "verdict", origin: own, body: verdict("approve", otherTree), status: 422, says: "api has changed since you looked"},
		{method: "POST", path: page + "verdict", origin: own, body: verdict("approve", ""), status: 422, says: "api has changed since you looked"},
		{method: "POST", path: page + "round", origin: own, body: round, status: 422, says: "docs has changed since you looked"},
		{method: "PUT", path: page + "drafts/1", origin: own, body: `{"id": "../seen", "text": "x"}`, status: 422, says: "not the id of a draft"},
		{method: "PUT", path: page + "drafts/1", origin: own, body: `{"id": "1", "worker": "docs", "text": "Half a thought"}`, status: 204},
	} {
		e.check(t, server)
	}
	if status := r.Orch(0, "review", "api", "--stat").Stdout; !strings.Contains(status, "blocked (approval)") || strings.Contains(status, "Comments") {
		t.Errorf("a refused request has had an effect:\n%s", status)
	}
	exchange{method: "POST", path: page + "verdict", origin: own, body: verdict("reject", tree), status: 204}.check(t, server)
	if status := r.Orch(0, "review", "api", "--stat").Stdout; !strings.Contains(status, "failed (review)") {
		t.Errorf("api is not rejected:\n%s", status)
	}
	stop()

	// A draft outlasts the server, and a token does not.
	address, _ = serve(t, r)
	if server, err = url.Parse(address); err != nil {
		t.Fatal(err)
	}
	exchange{method: "GET", path: server.Path, status: 200, says: "Half a thought"}.check(t, server)
	exchange{method: "GET", path: page, status: 403}.check(t, server)
}

const candidatesPlan = `agents:
  plain: {command: 'echo plain >note; echo TASK_COMPLETE'}
  bold: {command: 'echo BOLD >note; echo TASK_COMPLETE'}
workers:
  - {id: note, goal: Write it, allowed_artifacts: [note], review: [], candidates: [plain, bold]}
`

// pickInTheBrowser shares a browser with another test, because starting one is most of the cost.
func pickInTheBrowser(t *testing.T, b *browser) {
	t.Helper()
	r := orchtest.NewRepo(t, orchtest.Files{"orch.yaml": candidatesPlan})
	r.Orch(4, "phase", "run")
	if said := r.Orch(2, "review", "--comment", "note:1: Whose?").Stderr; !strings.Contains(said, "name a worker") {
		t.Errorf("a comment on a file of two candidates: %s", said)
	}
	address, stop := serve(t, r)
	b.do(chromedp.Navigate(address))
	b.push("#changes a", "compare")
	x, y := b.pointAt(".code.add", "e.textContent === 'plain'")
	if otherX, otherY := b.pointAt(".code.add", "e.textContent === 'BOLD'"); otherY != y || otherX <= x {
		t.Errorf("the candidates are not side by side: at %v,%v and %v,%v", x, y, otherX, otherY)
	}
	b.push(".card:last-child button", "Pick")
	b.await(".card.picked", "note-bold")
	b.await("#bar", "orch land")
	stop()
	r.Orch(0, "land")
	if got := r.Read("note"); got != "BOLD\n" {
		t.Errorf("%q has landed", got)
	}
}
