// Package serve is `orch review --serve`: the review page on loopback, with comments and verdicts.
package serve

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/run/schedule"
	"github.com/orch/orch/internal/run/store"
	"github.com/orch/orch/internal/text"
	"github.com/orch/orch/internal/ui/diffview"
	"github.com/orch/orch/phases"
)

// Options say which run to serve, and where.
type Options struct {
	Repo *git.Repo
	Run  *store.Run
	// Port is 0 for any free one.
	Port int
	// Listening is called with the page's address, which holds the token.
	Listening func(address url.URL)
	// OnEvent is told of the run's events while the server itself drives it.
	OnEvent func(phases.Event)
}

type server struct {
	repo   *git.Repo
	runID  string
	token  string
	port   string
	drafts drafts
	// wanted has a value while a request waits for the run to be driven.
	wanted chan struct{}

	// drawing guards cache.
	drawing sync.Mutex
	cache   diffview.Cache

	mu sync.Mutex
	// changed is closed, and replaced, whenever the state may have changed.
	changed chan struct{}
	// trouble is why the run could not be driven the last time.
	trouble string
}

// Serve serves the run's page until ctx ends, and drives the run whenever a verdict
// gives it work that no other process takes up. It never lands.
func Serve(ctx context.Context, opts Options) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(opts.Port)))
	if err != nil {
		return fmt.Errorf("%w: choose another --port", err)
	}
	defer listener.Close()
	address := url.URL{Scheme: "http", Host: listener.Addr().String()}
	s := &server{
		repo: opts.Repo, runID: opts.Run.ID, token: rand.Text(), port: address.Port(), drafts: draftsOf(opts.Run),
		wanted: make(chan struct{}, 1), changed: make(chan struct{}),
	}
	tasks, ctx := errgroup.WithContext(ctx)
	changes, err := opts.Run.Changes(ctx)
	if err != nil {
		return err
	}
	web := &http.Server{Handler: s.admit(s.routes()), ReadHeaderTimeout: time.Minute, BaseContext: func(net.Listener) context.Context { return ctx }}
	tasks.Go(func() error {
		for range changes {
			s.announce()
		}
		return web.Close()
	})
	tasks.Go(func() error {
		s.drive(ctx, opts.OnEvent)
		return nil
	})
	tasks.Go(func() error {
		if err := web.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			return err
		}
		return nil
	})
	address.Path = "/" + s.token + "/"
	opts.Listening(address)
	return tasks.Wait()
}

// admit passes on only the requests of the page itself, without the token that leads their path.
// The token is in no cookie, because a browser sends those to every port of a host.
func (s *server) admit(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for name, value := range map[string]string{
			"Cache-Control": "no-store", "Referrer-Policy": "same-origin", "X-Content-Type-Options": "nosniff",
			"Content-Security-Policy": "frame-ancestors 'none'", "Cross-Origin-Opener-Policy": "same-origin",
		} {
			w.Header().Set(name, value)
		}
		token, _, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
		switch origin := r.Header.Get("Origin"); {
		case r.Host != "127.0.0.1:"+s.port && r.Host != "localhost:"+s.port:
			http.Error(w, "This page is served only as 127.0.0.1:"+s.port+".", http.StatusForbidden)
		case origin != "http://"+r.Host && (origin != "" || r.Method != http.MethodGet):
			http.Error(w, "Only the review page itself may ask this.", http.StatusForbidden)
		case subtle.ConstantTimeCompare([]byte(token), []byte(s.token)) != 1:
			http.Error(w, "Open the whole address that `orch review --serve` printed when it last started.", http.StatusForbidden)
		case r.URL.Path == "/"+token: // the page's addresses are relative to a folder
			http.Redirect(w, r, "/"+s.token+"/", http.StatusFound)
		default:
			http.StripPrefix("/"+token, next).ServeHTTP(w, r)
		}
	})
}

func (s *server) routes() http.Handler {
	routes := http.NewServeMux()
	routes.Handle("GET /{$}", handler(s.page))
	routes.Handle("POST /state", handler(s.nextState))
	routes.Handle("POST /seen", taking(s.markSeen))
	routes.Handle("POST /round", taking(s.sendRound))
	routes.Handle("POST /verdict", taking(s.sendVerdict))
	routes.Handle("POST /continue", acting(func(*http.Request) error {
		s.wantDriving()
		return nil
	}))
	routes.Handle("PUT /drafts/{id}", taking(func(_ context.Context, d draft) error { return s.drafts.put(d) }))
	routes.Handle("DELETE /drafts/{id}", acting(func(r *http.Request) error { return s.drafts.remove(r.PathValue("id")) }))
	return routes
}

// handler answers a request, or returns an error for the page to show.
type handler func(http.ResponseWriter, *http.Request) error

// maxBody leaves room for a round's text to be escaped.
const maxBody = 8 * schedule.MaxRoundBytes

func (h handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	r.Body = http.MaxBytesReader(w, r.Body, maxBody)
	if err := h(w, r); err != nil {
		http.Error(w, err.Error(), http.StatusUnprocessableEntity)
	}
}

// acting is the handler of a request that has no answer.
func acting(act func(*http.Request) error) handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		if err := act(r); err != nil {
			return err
		}
		w.WriteHeader(http.StatusNoContent)
		return nil
	}
}

// taking is [acting] on a body of type T.
func taking[T any](act func(context.Context, T) error) handler {
	return acting(func(r *http.Request) error {
		body, err := decode[T](r)
		if err != nil {
			return err
		}
		return act(r.Context(), body)
	})
}

func decode[T any](r *http.Request) (body T, err error) {
	err = json.NewDecoder(r.Body).Decode(&body)
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		err = fmt.Errorf("that is over %s: send less at a time", text.Bytes(maxBody))
	}
	return body, err
}
