package scope_test

import (
	"io/fs"
	"path"
	"strings"
	"testing"

	"golang.org/x/text/unicode/norm"

	"github.com/orch/orch/internal/scope"
)

func FuzzMatch(f *testing.F) {
	f.Add("src/", "src/{a,b}/*.go", "src/a/x.go")
	f.Add("**/*_test.go", "a/**.go", "a/b_test.go")
	f.Add("app/[id]/", "app/[!x]/?", "app/i/é")
	f.Add("*.lock", `.\A*\`, "A.lock")
	f.Fuzz(func(t *testing.T, text, otherText, file string) {
		pattern, err := scope.Compile(text)
		other, otherErr := scope.Compile(otherText)
		if err != nil || otherErr != nil || !isPath(file) || len(text+otherText+file) > 120 {
			return
		}
		forbids := func(file string) bool {
			rule, _ := judge(t, nil, []string{text}, file)
			return rule == scope.Forbidden
		}
		allows := pattern.Match(file)
		example, overlap := pattern.Overlap(other)
		for law, broken := range map[string]bool{
			"what a pattern allows, it forbids":   allows && !forbids(file),
			"forbidding reaches beneath a path":   forbids(file) && !forbids(file+"/x"),
			"forbidding ignores case":             isASCII(file) && forbids(file) != forbids(strings.ToUpper(file)),
			"normalisation makes no difference":   allows != pattern.Match(norm.NFD.String(file)),
			"Covers is never wrong":               pattern.Covers(other) && other.Match(file) && !forbids(file),
			"Overlap misses nothing":              allows && other.Match(file) && !overlap,
			"Overlap's example is one":            overlap && isASCII(example) && (!pattern.Match(example) || !other.Match(example)),
			"a plain glob agrees with path.Match": isPlainGlob(text) && isASCII(file) && allows != plainMatch(text, file),
		} {
			if broken {
				t.Errorf("not true of %q, %q and %q: %s", text, otherText, file, law)
			}
		}
	})
}

func isPath(text string) bool {
	// The length keeps out runs of accents, which normalisation breaks up.
	return fs.ValidPath(text) && text != "." && !strings.Contains(text, "\x00") && len(norm.NFD.String(text)) < 60
}

func isASCII(text string) bool {
	return !strings.ContainsFunc(text, func(char rune) bool { return char > 127 })
}

func isPlainGlob(text string) bool {
	return isPath(text) && isASCII(text) && !strings.ContainsAny(text, `\[{`) && !strings.Contains(text, "**") && strings.ContainsAny(path.Base(text), "*?")
}

func plainMatch(pattern, file string) bool {
	ok, _ := path.Match(pattern, file)
	return ok
}
