// Package githubtest plays as much of GitHub as orch uses, for the real gh and git.
//
// The server is the HTTP proxy of its users, so whatever they send to any host
// comes to it, and a request for another host than [Host] is a fault.
package githubtest

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/orch/orch/internal/test/orchtest"
)

// Host is the name for which gh uses plain HTTP.
const Host = "github.localhost"

// The accounts. Each is a MEMBER, and all but Outsider have write access.
const (
	Me       = "me"
	Teammate = "teammate"
	Outsider = "outsider"
)

// tokenPrefix and a login make a token.
const tokenPrefix = "made-up-token-of-"

// Server is a GitHub on loopback. Its methods are safe for concurrent use.
type Server struct {
	dir   string
	http  *httptest.Server
	api   *http.ServeMux
	fault func(format string, args ...any)

	mu        sync.Mutex
	pulls     []*Pull // issues too, since they share their numbers
	checks    []Check
	templates []object
	lastID    int
	intercept Interceptor
}

// Interceptor sees each request to the API, as "METHOD /path body", before the
// server does. It calls serve to have it answered as usual.
type Interceptor func(w http.ResponseWriter, request string, serve func())

// New starts a server that keeps its repositories in dir, and calls fault for
// each request that GitHub would not get or know.
func New(dir string, fault func(format string, args ...any)) *Server {
	s := &Server{dir: dir, fault: fault}
	s.api, s.http = s.routes(), httptest.NewServer(s)
	return s
}

// Close stops the server.
func (s *Server) Close() { s.http.Close() }

// Env signs gh in as [Me], with a configuration of its own, and leads it and git to the server.
func (s *Server) Env() []string {
	return []string{
		"http_proxy=" + s.http.URL, "https_proxy=" + s.http.URL, "HTTP_PROXY=" + s.http.URL, "HTTPS_PROXY=" + s.http.URL,
		"no_proxy=127.0.0.1", "NO_PROXY=127.0.0.1",
		"GH_CONFIG_DIR=" + filepath.Join(s.dir, "gh"), "GH_HOST=" + Host, "GH_TOKEN=" + tokenPrefix + Me,
		"GH_NO_UPDATE_NOTIFIER=1", "GH_NO_EXTENSION_UPDATE_NOTIFIER=1", "GH_TELEMETRY=false",
	}
}

// Start starts a server for a test, and gives repo's user the real gh, signed in to it.
func Start(t testing.TB, repo *orchtest.Repo) *Server {
	t.Helper()
	gh, bin := orchtest.Need(t, "gh"), t.TempDir()
	if err := os.Symlink(gh, filepath.Join(bin, "gh")); err != nil {
		t.Fatal(err)
	}
	s := New(t.TempDir(), t.Errorf)
	t.Cleanup(s.Close)
	repo.Env = append(append(repo.Env, s.Env()...), "PATH="+bin+string(os.PathListSeparator)+os.Getenv("PATH"))
	return s
}

// URL is the address of the repository owner/name.
func URL(name string) string { return "http://" + Host + "/" + name + ".git" }

// Dir is the bare repository behind owner/name.
func (s *Server) Dir(name string) string { return filepath.Join(s.dir, name+".git") }

// Create makes the empty repository owner/name.
func (s *Server) Create(name string) error {
	return exec.CommandContext(context.Background(), "git", "init", "--quiet", "--bare", "--template=", "--initial-branch=main", s.Dir(name)).Run()
}

// AddRemote makes owner/name with repo's main, and a remote of repo. It returns the bare repository.
func (s *Server) AddRemote(repo *orchtest.Repo, remote, name string) *orchtest.Repo {
	repo.Git("clone", "--quiet", "--bare", "--single-branch", "--branch=main", "--template=", ".", s.Dir(name))
	repo.Git("remote", "add", remote, URL(name))
	repo.Git("update-ref", "refs/remotes/"+remote+"/main", "main")
	return repo.In(s.Dir(name))
}

// Intercept sets the interceptor, or with nil removes it.
func (s *Server) Intercept(intercept Interceptor) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.intercept = intercept
}

// Limited answers as GitHub does at a rate limit that lifts in so many seconds:
// the primary one of GraphQL, or a secondary one.
func Limited(w http.ResponseWriter, primary bool, seconds int) {
	if !primary {
		w.Header().Set("Retry-After", strconv.Itoa(seconds))
		refuse(w, http.StatusForbidden, "You have exceeded a secondary rate limit.")
		return
	}
	now := time.Now()
	w.Header().Set("Date", now.UTC().Format(http.TimeFormat))
	w.Header().Set("X-Ratelimit-Remaining", "0")
	w.Header().Set("X-Ratelimit-Reset", fmt.Sprint(now.Unix()+int64(seconds)))
	graphQLError(w, "RATE_LIMITED", "API rate limit exceeded for user ID 1.")
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return // the client is gone
	}
	// CGI takes no body of unknown length.
	r.Body, r.ContentLength, r.TransferEncoding = io.NopCloser(bytes.NewReader(body)), int64(len(body)), nil
	switch r.Host {
	case Host:
		s.serveGit(w, r)
	case "api." + Host:
		s.serveAPI(w, r, r.Method+" "+r.URL.Path+" "+string(body))
	default:
		s.unexpected(w, r)
	}
}

func (s *Server) serveAPI(w http.ResponseWriter, r *http.Request, request string) {
	serve := func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if viewer(r) == "" {
			refuse(w, http.StatusUnauthorized, "Bad credentials")
			return
		}
		s.api.ServeHTTP(w, r)
	}
	s.mu.Lock()
	intercept := s.intercept
	s.mu.Unlock()
	if intercept == nil {
		serve()
		return
	}
	intercept(w, request, serve)
}

func (s *Server) serveGit(w http.ResponseWriter, r *http.Request) {
	git, err := exec.LookPath("git")
	if err != nil {
		s.fault("%v", err)
	}
	backend := cgi.Handler{Path: git, Args: []string{"http-backend"}, Dir: s.dir, Stderr: io.Discard, Env: []string{
		"GIT_PROJECT_ROOT=" + s.dir, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=" + Me,
		"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=receive.autogc", "GIT_CONFIG_VALUE_0=false",
	}}
	backend.ServeHTTP(w, r)
}

func (s *Server) unexpected(w http.ResponseWriter, r *http.Request) {
	s.fault("unexpected request: %s %s%s", r.Method, r.Host, r.URL.Path)
	refuse(w, http.StatusNotFound, "Not Found")
}

// git runs git in the repository owner/name, and returns "" if that fails.
func (s *Server) git(name string, args ...string) string {
	identity := []string{"-C", s.Dir(name), "-c", "user.name=GitHub", "-c", "user.email=noreply@" + Host}
	out, err := exec.CommandContext(context.Background(), "git", append(identity, args...)...).Output()
	if err != nil {
		return ""
	}
	return strings.TrimSpace(string(out))
}

func viewer(r *http.Request) string {
	_, login, _ := strings.Cut(r.Header.Get("Authorization"), tokenPrefix)
	return login
}

// object is JSON as GitHub spells it, so that it shares no type with the code under test.
type object = map[string]any

func send(w http.ResponseWriter, status int, value any) {
	w.Header().Set("Content-Type", "application/json; charset=utf-8")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(value) // the client may be gone
}

func refuse(w http.ResponseWriter, status int, message string) {
	send(w, status, object{"message": message})
}
