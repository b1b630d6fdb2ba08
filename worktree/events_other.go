//go:build !linux

package worktree

import "errors"

// events has no source here that reports every change before it is asked.
type events struct{}

func newEvents(string) *events { return nil }

func isInMemory(string) bool { return false }

func (*events) add(string) error { return errors.ErrUnsupported }

func (*events) read(func(path string, isDir, written bool)) bool { return false }

func (*events) close() {}
