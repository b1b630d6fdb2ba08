// Package e2e holds the tests that drive the real orch binary through crashes,
// busy checkouts and every kind of repository. It has no code of its own.
package e2e
