package plan

import (
	"regexp"
	"testing"
	"testing/fstest"
)

func TestStarterFitsTheCheckout(t *testing.T) {
	t.Parallel()
	const node = `{"scripts": {"test": "vitest"}}`
	examples := regexp.MustCompile(`(?m)^( *)# ( *(- |[a-z_]+: ))`)
	for _, c := range []struct {
		files map[string]string
		want  string
	}{
		{map[string]string{"go.mod": "", "Makefile": "all:\ntest: all\n"}, "make test"},
		{map[string]string{"go.mod": "", "Makefile": "latest:\n"}, "go test ./..."},
		{map[string]string{"package.json": node, "package-lock.json": ""}, "npm ci && npm test"},
		{map[string]string{"package.json": "{}", "Cargo.toml": ""}, "cargo test"},
		{map[string]string{"package.json": `{"scripts": {"test": "echo \"Error: no test specified\""}}`}, ""},
	} {
		checkout := fstest.MapFS{}
		for name, text := range c.files {
			checkout[name] = &fstest.MapFile{Data: []byte(text)}
		}
		test := DetectTest(checkout)
		equal(t, "test command", test, c.want)

		starter, err := Starter("", "codex", test)
		if err != nil {
			t.Fatal(err)
		}
		gates, _, err := StarterGates(t.TempDir(), test)
		if err != nil {
			t.Fatal(err)
		}
		p := mustLoad(t, string(starter)+string(gates))
		equal(t, "agent and steps", []any{p.Agent, p.Budgets.MaxSteps}, []any{"codex", 500})
		if test != "" {
			equal(t, "validate", p.Validate, []string{test})
			equal(t, "workers with the examples uncommented", len(mustLoad(t, examples.ReplaceAllString(string(starter), "$1$2")).Workers), 3)
		}
	}
}
