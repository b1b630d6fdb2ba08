package e2e_test

import (
	"archive/zip"
	"bytes"
	"io"
	"strings"
	"testing"

	"github.com/orch/orch/internal/test/orchtest"
)

// serveModules gives p's user a Go module proxy, in a directory, that has
// versions v1.0.0 and v1.1.0 of example.com/NAME for each name.
func (p *project) serveModules(names ...string) {
	proxy := p.In(p.beside("proxy"))
	for _, name := range names {
		module := "example.com/" + name
		goMod := "module " + module + "\n\ngo 1.21\n"
		for _, version := range []string{"v1.0.0", "v1.1.0"} {
			var archive bytes.Buffer
			zipped := zip.NewWriter(&archive)
			for file, content := range map[string]string{"go.mod": goMod, name + ".go": "package " + name + "\n"} {
				w, err := zipped.Create(module + "@" + version + "/" + file)
				p.must(err)
				_, err = io.WriteString(w, content)
				p.must(err)
			}
			p.must(zipped.Close())
			stem := module + "/@v/" + version
			proxy.Write(orchtest.Files{stem + ".info": `{"Version": "` + version + `"}`, stem + ".mod": goMod, stem + ".zip": archive.String()})
		}
		proxy.Write(orchtest.Files{module + "/@v/list": "v1.0.0\nv1.1.0\n"})
	}
	p.Env = append(p.Env, "GOPROXY=file://"+proxy.Dir, "GOSUMDB=off", "GOFLAGS=-modcacherw")
}

func TestTwoWorkersEachAddAGoDependency(t *testing.T) {
	t.Parallel()
	p := newProject(t, orchtest.Files{
		"go.mod":  "module example.com/shop\n\ngo 1.21\n",
		"shop.go": "package shop\n",
		"orch.yaml": `
validate: [go build ./..., go mod tidy -diff]
merge:
  regenerate:
    - {paths: [go.mod, go.sum], run: go mod tidy}
workers:
  - id: use
    foreach: [left, right]
    run: |
      printf 'package shop\n\nimport _ "example.com/%s"\n' "$ORCH_ITEM" >"$ORCH_ITEM.go"
      go get "example.com/$ORCH_ITEM@v1.0.0"
    allowed_artifacts: ["{item}.go", go.mod, go.sum]
`})
	p.serveModules("left", "right")
	if progress := p.Orch(0, "phase", "run").Stderr; !strings.Contains(progress, "use-right: resolving conflicts (regenerate)") {
		t.Errorf("nothing was regenerated:\n%s", progress)
	}
	// Each has the version that its worker chose, and not the latest.
	for _, want := range []string{"example.com/left v1.0.0", "example.com/right v1.0.0"} {
		if mod, sum := p.Read("go.mod"), p.Read("go.sum"); !strings.Contains(mod, want) || !strings.Contains(sum, want+" h1:") {
			t.Errorf("%s is missing from\n%s\n%s", want, mod, sum)
		}
	}
}
