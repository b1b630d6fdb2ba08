package orchtest

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"testing"

	"github.com/orch/orch/internal/proc"
)

// The range lies below the ports that orch and the system hand out.
const (
	firstPort = 12000
	lastPort  = 20000
)

// reserved keeps the locks from being collected, since a server may outlive the test that starts it.
var reserved sync.Map

// Address returns an address on loopback where nothing listens, and which no
// other test gets while this process lives.
func Address(t testing.TB) string {
	t.Helper()
	dir := filepath.Join(os.TempDir(), fmt.Sprint("orch-test-ports-", os.Getuid()))
	if err := os.MkdirAll(dir, 0o700); err != nil {
		t.Fatal(err)
	}
	for port := firstPort; port < lastPort; port++ {
		lock, err := proc.TryLock(filepath.Join(dir, strconv.Itoa(port)))
		if err != nil {
			continue
		}
		reserved.Store(port, lock)
		if address := fmt.Sprint("127.0.0.1:", port); isFree(t, address) {
			return address
		}
	}
	t.Fatalf("no port between %d and %d is free", firstPort, lastPort)
	return ""
}

func isFree(t testing.TB, address string) bool {
	t.Helper()
	defer holdForks()()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", address)
	return err == nil && listener.Close() == nil
}
