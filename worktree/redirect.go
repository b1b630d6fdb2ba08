package worktree

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/orch/orch/internal/fspath"
	"github.com/orch/orch/internal/proc"
	"github.com/orch/orch/internal/text"
)

// Redirect returns the KEY=VALUE pairs that make programs find the worktree's
// code, where env would lead them to the user's checkout: through a search path,
// a program that is linked from PATH, or an editable install of Python.
// Call it again once setup has added to the worktree.
func (w *Worktree) Redirect(env []string) (pairs []string, err error) {
	s, before, after := w.slot, map[string]string{}, map[string]string{}
	for _, pair := range env {
		if name, value, _ := strings.Cut(pair, "="); isSearchPath(name) {
			before[name] = value
		}
	}
	for name, value := range before {
		if after[name], err = s.redirectList(value); err != nil {
			return nil, err
		}
	}
	if err := s.placeSitecustomize(); err != nil {
		return nil, err
	}
	programs, err := s.placeForwarders(after["PATH"])
	if err != nil {
		return nil, err
	}
	after["PYTHONPATH"], after["PATH"] = text.Join(":", s.pythonDir(), after["PYTHONPATH"]), text.Join(":", programs, after["PATH"])
	for name, value := range after {
		if value != before[name] {
			pairs = append(pairs, name+"="+value)
		}
	}
	slices.Sort(pairs)
	return pairs, nil
}

// isSearchPath reports whether a variable tells programs where code is.
func isSearchPath(name string) bool {
	return strings.HasSuffix(name, "PATH") || strings.HasSuffix(name, "LIB") ||
		slices.Contains([]string{"VIRTUAL_ENV", "UV_PROJECT", "GOWORK", "BUNDLE_GEMFILE", "R_LIBS"}, name)
}

// redirectList replaces the entries that are the user's code, and those in the
// user's checkout of which the worktree has its own.
func (s *slot) redirectList(list string) (string, error) {
	entries := filepath.SplitList(list)
	for i, entry := range entries {
		if !filepath.IsAbs(entry) {
			continue
		}
		relative, isCode, err := s.pool.userCode(fspath.Physical(entry))
		if err != nil {
			return "", err
		}
		if own := filepath.Join(s.dir, relative); isCode || relative != "" && exists(own) {
			entries[i] = own
		}
	}
	return strings.Join(entries, ":"), nil
}

// placeForwarders returns a directory of scripts that stand in for the programs
// on a search path that lead to the user's code, or "" if none does.
func (s *slot) placeForwarders(searchPath string) (string, error) {
	bin := filepath.Join(s.dir+redirectSuffix, "bin")
	if err := removeAll(bin); err != nil {
		return "", err
	}
	dirs, placed := filepath.SplitList(searchPath), ""
	for i, dir := range dirs {
		programs, err := s.toForward(dir)
		if err != nil {
			return "", err
		}
		for name, program := range programs {
			if slices.ContainsFunc(dirs[:i], func(earlier string) bool { return exists(filepath.Join(earlier, name)) }) {
				continue
			}
			if err := errors.Join(os.MkdirAll(bin, 0o777), s.writeForwarder(filepath.Join(bin, name), program)); err != nil {
				return "", err
			}
			placed = bin
		}
	}
	return placed, nil
}

// toForward maps the names of such programs in dir to what is to run for them.
func (s *slot) toForward(dir string) (map[string]string, error) {
	programs := map[string]string{}
	if !filepath.IsAbs(dir) {
		return programs, nil
	}
	if s.pool.editableInstall(dir) != "" {
		for _, name := range pythonPrograms(dir) {
			programs[name] = filepath.Join(dir, name)
		}
	}
	for name, target := range s.pool.linksToCheckout(dir) {
		relative, isCode, err := s.pool.userCode(target)
		if err != nil {
			return nil, err
		}
		if isCode {
			programs[name] = filepath.Join(s.dir, relative)
		}
	}
	return programs, nil
}

// writeForwarder writes a script that runs program, and mends a PYTHONPATH that
// its caller has replaced.
func (s *slot) writeForwarder(path, program string) error {
	script := fmt.Sprintf("#!/bin/sh\nPYTHONPATH=%s${PYTHONPATH:+:$PYTHONPATH} exec %s \"$@\"\n", proc.Quote(s.pythonDir()), proc.Quote(program))
	// A child that is forked while the file is open would keep it from running.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	return os.WriteFile(path, []byte(script), 0o777)
}

// linksToCheckout maps the names of the links in dir that lead into the user's
// checkout to their targets. Each directory is read once, by whichever name.
func (p *Pool) linksToCheckout(dir string) map[string]string {
	if fspath.Holds(p.dir, dir) {
		return nil
	}
	read, _ := p.pathLinks.LoadOrStore(fspath.Physical(dir), sync.OnceValue(func() map[string]string {
		links := map[string]string{}
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			if entry.Type() != fs.ModeSymlink {
				continue
			}
			target := fspath.Physical(filepath.Join(dir, entry.Name()))
			if _, ok := p.inCheckout(target); ok {
				links[entry.Name()] = target
			}
		}
		return links
	}))
	return read.(func() map[string]string)()
}
