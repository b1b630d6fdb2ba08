package worktree

import (
	"bytes"
	_ "embed"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/orch/orch/internal/fspath"
)

//go:embed sitecustomize.py
var sitecustomize string

// pythonDir goes first on PYTHONPATH.
func (s *slot) pythonDir() string { return filepath.Join(s.dir+redirectSuffix, "python") }

func (s *slot) placeSitecustomize() error {
	dir := s.pythonDir()
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	places := strings.Join(append([]string{s.dir}, s.pool.userDirs...), "\x00")
	return errors.Join(setContent(dir+"/places", places), setContent(dir+"/sitecustomize.py", sitecustomize))
}

// EditableInstall returns a file by which a Python environment, on searchPath or
// at the worktree's root, imports code from the user's checkout, or else "".
// [Worktree.Redirect] does not reach a Python that ignores PYTHONPATH.
func (w *Worktree) EditableInstall(searchPath string) string {
	for _, bin := range append(filepath.SplitList(searchPath), w.Dir()+"/.venv/bin", w.Dir()+"/venv/bin") {
		if file := w.slot.pool.editableInstall(bin); file != "" {
			return file
		}
	}
	return ""
}

// editableInstall is [Worktree.EditableInstall] for the environment whose programs are in bin.
func (p *Pool) editableInstall(bin string) string {
	lib := filepath.Join(bin, "..", "lib")
	if !exists(filepath.Join(bin, "python")) {
		return ""
	}
	for _, pattern := range []string{"*.pth", "*editable*.py"} {
		names, _ := fs.Glob(os.DirFS(lib), "python*/site-packages/"+pattern)
		for _, name := range names {
			content, _ := os.ReadFile(filepath.Join(lib, name))
			paths := strings.FieldsFunc(string(content), func(r rune) bool { return strings.ContainsRune("'\"\n", r) })
			if slices.ContainsFunc(paths, p.isInCheckout) {
				return filepath.Join(lib, name)
			}
		}
	}
	return ""
}

func (p *Pool) isInCheckout(path string) bool {
	if !filepath.IsAbs(path) {
		return false
	}
	_, ok := p.inCheckout(fspath.Physical(path))
	return ok
}

// pythonPrograms lists the interpreters in bin, and the scripts that they run.
func pythonPrograms(bin string) (names []string) {
	entries, _ := os.ReadDir(bin)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), "python") || isPythonScript(filepath.Join(bin, entry.Name())) {
			names = append(names, entry.Name())
		}
	}
	return names
}

func isPythonScript(path string) bool {
	const shebangBytes = 512 // pip takes two lines for a long path
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	start, _ := io.ReadAll(io.LimitReader(file, shebangBytes))
	return bytes.HasPrefix(start, []byte("#!")) && bytes.Contains(start, []byte("/bin/python"))
}
