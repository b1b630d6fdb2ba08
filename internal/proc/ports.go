package proc

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
)

// The range lies below the ports that Linux and macOS hand out by themselves.
const (
	firstPort  = 20000
	lastPort   = 32000
	blockPorts = 10
)

// ReservePorts finds ten free ports in a row. No other caller that names the
// same dir, in any process, gets them until release is called or this process
// ends.
func ReservePorts(dir string) (first int, release func(), err error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return 0, nil, fmt.Errorf("reserve ports: %w", err)
	}
	for first := firstPort; first < lastPort; first += blockPorts {
		lock, err := TryLock(filepath.Join(dir, strconv.Itoa(first)))
		if errors.Is(err, ErrLocked) {
			continue
		} else if err != nil {
			return 0, nil, fmt.Errorf("reserve ports: %w", err)
		}
		if blockIsFree(first) {
			return first, lock.Unlock, nil
		}
		lock.Unlock()
	}
	return 0, nil, fmt.Errorf("no %d ports in a row are free between %d and %d", blockPorts, firstPort, lastPort)
}

// blockIsFree binds to each port but never listens, so that it disturbs no
// server that starts at the same moment.
func blockIsFree(first int) bool {
	syscall.ForkLock.RLock() // no child may inherit the sockets
	defer syscall.ForkLock.RUnlock()
	for port := first; port < first+blockPorts; port++ {
		socket, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
		if err != nil {
			return true // without a network, nothing holds a port
		}
		_ = syscall.SetsockoptInt(socket, syscall.SOL_SOCKET, syscall.SO_REUSEADDR, 1)
		err = syscall.Bind(socket, &syscall.SockaddrInet4{Port: port, Addr: [4]byte{127, 0, 0, 1}})
		_ = syscall.Close(socket)
		if errors.Is(err, syscall.EADDRINUSE) {
			return false
		}
	}
	return true
}
