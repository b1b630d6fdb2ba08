package diffview

import (
	"testing"

	"github.com/alecthomas/chroma/v3/lexers"
)

func TestLexersAreThoseThatChromaPicks(t *testing.T) {
	t.Parallel()
	for _, name := range []string{
		"a.go", "a.test.ts", "a.tsx", "a.js", "a.py", "a.rs", "a.c", "a.h", "a.cpp", "a.java", "a.rb", "a.php", "a.sh", "a.sql",
		"a.md", "a.yaml", "a.json", "a.html", "a.css", "a.txt", "CMakeLists.txt", "Makefile", "Dockerfile", ".bashrc", "LICENSE", "a.unknown",
	} {
		if got, want := lexerFor(name), lexers.Match(name); got != want {
			t.Errorf("%s gets %v, want %v", name, got, want)
		}
	}
}
