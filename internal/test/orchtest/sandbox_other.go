//go:build !linux

package orchtest

import "testing"

// HideLandlock leaves the test out: only on Linux can a test take the sandbox away.
func HideLandlock(t testing.TB) {
	t.Helper()
	LeaveOut(t, "needs Linux")
}
