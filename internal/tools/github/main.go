// Command github runs the tests' GitHub, to try orch's pull requests by hand:
//
//	go run ./internal/tools/github DIR
package main

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/orch/orch/internal/test/githubtest"
	"github.com/orch/orch/internal/text"
)

const usage = `In another shell, with gh on PATH:

  . %s
  git remote add origin %s && git push -u origin main
  orch land --pr

  as teammate gh api repos/acme/shop/pulls/1/comments -f path=FILE -F line=1 -f body=TEXT
  as outsider gh api repos/acme/shop/issues/1/comments -f body=TEXT
  gh api repos/acme/shop/check-runs -f head_sha=BRANCH -f name=test -f conclusion=failure -f 'output[text]=LOG'
  gh api repos/acme/shop/issues -f title=TITLE -f body=TEXT
  gh api -X PUT repos/acme/shop/pulls/1/merge

Each request that changes something is printed here. Ctrl-C stops the server.
`

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: github DIR")
	}
	if err := serve(os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func serve(dir string) error {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	server := githubtest.New(dir, log.Printf)
	defer server.Close()
	server.Intercept(func(_ http.ResponseWriter, request string, serve func()) {
		if !strings.HasPrefix(request, "GET") && !strings.Contains(request, `"query Activity`) {
			log.Print(request)
		}
		serve()
	})
	if err := server.Create("acme/shop"); err != nil {
		return err
	}
	env := filepath.Join(dir, "env")
	script := "export " + strings.Join(text.Each(server.Env(), text.Word), " ") + "\nas() ( GH_TOKEN=${GH_TOKEN%-*}-$1; shift; \"$@\" )\n"
	if err := os.WriteFile(env, []byte(script), 0o644); err != nil {
		return err
	}
	fmt.Printf(usage, text.Word(env), githubtest.URL("acme/shop"))
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	<-ctx.Done()
	return nil
}
