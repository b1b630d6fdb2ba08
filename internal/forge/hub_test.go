package forge_test

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/orch/orch/internal/test/orchtest"
)

const (
	hubHost  = "github.localhost"
	hubToken = "made-up-token"
)

// hub plays as much of GitHub's GraphQL API as gh needs for pull requests. It
// listens on a unix socket, to which gh is told to send everything.
type hub struct {
	t *testing.T

	mu    sync.Mutex
	pulls []pull
	down  bool
}

type pull struct {
	ID         string `json:"id"`
	Number     int    `json:"number"`
	URL        string `json:"url"`
	State      string `json:"state"`
	Repository string `json:"repositoryId"`
	Base       string `json:"baseRefName"`
	Head       string `json:"headRefName"`
	Title      string `json:"title"`
	Body       string `json:"body"`
	FromFork   bool   `json:"isCrossRepository"`
}

type query struct {
	Query     string
	Variables struct {
		Owner, Name, Repo string
		Input             struct {
			pull
			PullRequestID string
		}
	}
}

// newHub starts a hub, and gives repo's user the real gh, signed in to it.
func newHub(t *testing.T, repo *orchtest.Repo) *hub {
	t.Helper()
	gh := orchtest.Need(t, "gh")
	dir, err := os.MkdirTemp("", "hub") //nolint:usetesting // t.TempDir is too long for a socket's path
	must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	socket := filepath.Join(dir, "socket")
	listener, err := new(net.ListenConfig).Listen(t.Context(), "unix", socket)
	must(t, err)

	h := &hub{t: t}
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: h}}
	server.Start()
	t.Cleanup(server.Close)

	must(t, os.Symlink(gh, filepath.Join(dir, "gh")))
	must(t, os.WriteFile(filepath.Join(dir, "config.yml"), []byte("version: \"1\"\nhttp_unix_socket: "+socket+"\n"), 0o600))
	repo.Env = append(repo.Env, "PATH="+dir+string(os.PathListSeparator)+os.Getenv("PATH"),
		"GH_CONFIG_DIR="+dir, "GH_HOST="+hubHost, "GH_TOKEN="+hubToken,
		"GH_NO_UPDATE_NOTIFIER=1", "GH_NO_EXTENSION_UPDATE_NOTIFIER=1", "GH_TELEMETRY=false", "DO_NOT_TRACK=1")
	return h
}

func (h *hub) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	h.mu.Lock()
	defer h.mu.Unlock()
	var q query
	if err := json.NewDecoder(r.Body).Decode(&q); err != nil || !strings.HasSuffix(r.Header.Get("Authorization"), hubToken) {
		h.t.Errorf("unexpected request %s %s: %v", r.Method, r.URL, err)
	}
	if h.down {
		http.Error(w, "down for repairs", http.StatusServiceUnavailable)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprintf(w, `{"data": %s}`, h.answer(q))
}

func (h *hub) answer(q query) string {
	switch v := q.Variables; regexp.MustCompile(`(?:query|mutation) (\w+)`).FindStringSubmatch(q.Query)[1] {
	case "RepositoryInfo":
		return fmt.Sprintf(`{"repository": {"id": "%s/%s", "name": %[2]q, "owner": {"login": %[1]q}, "viewerPermission": "WRITE", "defaultBranchRef": {"name": "main"}}}`, v.Owner, v.Name)
	case "PullRequestList", "PullRequestForBranch":
		open := slices.DeleteFunc(slices.Clone(h.pulls), func(p pull) bool { return p.State != "OPEN" })
		return fmt.Sprintf(`{"repository": {"pullRequests": {"totalCount": %d, "nodes": %s}}}`, len(open), h.encode(open))
	case "PullRequestByNumber":
		return fmt.Sprintf(`{"repository": {"pullRequest": %s}}`, h.encode(h.pulls[len(h.pulls)-1]))
	case "PullRequestProjectItems":
		return `{"repository": {"pullRequest": {"projectItems": {"nodes": []}}}}`
	case "PullRequestCreate":
		p := v.Input.pull
		p.Number, p.State, p.FromFork = len(h.pulls)+1, "OPEN", strings.Contains(p.Head, ":")
		p.ID, p.URL = fmt.Sprint("pull-", p.Number), fmt.Sprintf("http://%s/%s/pull/%d", hubHost, p.Repository, p.Number)
		h.pulls = append(h.pulls, p)
		return fmt.Sprintf(`{"createPullRequest": {"pullRequest": %s}}`, h.encode(p))
	case "PullRequestUpdate":
		h.pulls[slices.IndexFunc(h.pulls, func(p pull) bool { return p.ID == v.Input.PullRequestID })].Body = v.Input.Body
		return `{"updatePullRequest": {"__typename": "UpdatePullRequestPayload"}}`
	}
	h.t.Errorf("unexpected query: %s", q.Query)
	return "null"
}

func (h *hub) encode(value any) []byte {
	data, err := json.Marshal(value)
	if err != nil {
		h.t.Error(err)
	}
	return data
}

// only returns the one pull request that has been opened.
func (h *hub) only() pull {
	h.t.Helper()
	h.mu.Lock()
	defer h.mu.Unlock()
	if len(h.pulls) != 1 {
		h.t.Fatalf("%d pull requests were opened, want 1", len(h.pulls))
	}
	return h.pulls[0]
}

func (h *hub) setDown(down bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.down = down
}
