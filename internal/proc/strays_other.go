//go:build !linux

package proc

// Strays would be the processes that left their process group. Only on Linux
// can they be found.
type Strays struct{}

// Track returns Strays that finds nothing.
func Track(_, _ string) *Strays { return &Strays{} }

// Adopt returns Strays that finds nothing.
func Adopt(_, _ string) *Strays { return &Strays{} }

// Spare does nothing.
func (*Strays) Spare() {}

// End does nothing.
func (*Strays) End() error { return nil }

// EndAll does nothing.
func (*Strays) EndAll() error { return nil }
