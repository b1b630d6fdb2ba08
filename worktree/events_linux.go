package worktree

import (
	"bytes"
	"encoding/binary"
	"errors"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"
)

// events is an inotify instance. The kernel queues an event before the call
// that caused it returns, so one read after a worker has ended misses nothing.
// That is why this is not fsnotify, which delivers some time later.
type events struct {
	fd   int
	root string
	dirs map[int32]string // by watch descriptor
	buf  []byte
}

// newEvents returns nil unless root is on a file system that only this kernel writes.
func newEvents(root string) *events {
	const zfsMagic = 0x2fc12fc1
	local := []uint32{
		unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.F2FS_SUPER_MAGIC,
		unix.TMPFS_MAGIC, unix.RAMFS_MAGIC, unix.OVERLAYFS_SUPER_MAGIC, zfsMagic,
	}
	var fs unix.Statfs_t
	if unix.Statfs(root, &fs) != nil || !slices.Contains(local, uint32(fs.Type)) {
		return nil
	}
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		return nil
	}
	return &events{fd: fd, root: root, dirs: map[int32]string{}, buf: make([]byte, 16<<10)}
}

// isInMemory reports whether dir is on a file system where a write through mmap
// can leave a file's times as they were.
func isInMemory(dir string) bool {
	var fs unix.Statfs_t
	return unix.Statfs(dir, &fs) == nil && slices.Contains([]uint32{unix.TMPFS_MAGIC, unix.RAMFS_MAGIC}, uint32(fs.Type))
}

func (e *events) add(dir string) error {
	// A write through mmap shows only as IN_CLOSE_WRITE.
	const mask = unix.IN_MODIFY | unix.IN_CLOSE_WRITE | unix.IN_ATTRIB | unix.IN_CREATE | unix.IN_DELETE |
		unix.IN_MOVE | unix.IN_MOVE_SELF | unix.IN_ONLYDIR | unix.IN_DONT_FOLLOW
	wd, err := unix.InotifyAddWatch(e.fd, filepath.Join(e.root, dir), mask)
	if err == nil {
		e.dirs[int32(wd)] = dir
	}
	return err
}

// read passes on the queued events, and reports false if some were lost.
func (e *events) read(touched func(path string, isDir, written bool)) bool {
	for {
		n, err := unix.Read(e.fd, e.buf)
		if err != nil {
			return errors.Is(err, unix.EAGAIN)
		}
		for rest := e.buf[:n]; len(rest) > 0; {
			wd, mask := int32(binary.NativeEndian.Uint32(rest)), binary.NativeEndian.Uint32(rest[4:])
			end := unix.SizeofInotifyEvent + binary.NativeEndian.Uint32(rest[12:])
			name := string(bytes.TrimRight(rest[unix.SizeofInotifyEvent:end], "\x00"))
			rest = rest[end:]
			dir, known := e.dirs[wd]
			switch {
			case !known || mask&(unix.IN_Q_OVERFLOW|unix.IN_UNMOUNT) != 0:
				return false
			case name == "":
				touched(dir, true, false)
			default:
				touched(join(dir, name), mask&unix.IN_ISDIR != 0, mask&unix.IN_CLOSE_WRITE != 0)
			}
			if mask&unix.IN_IGNORED != 0 {
				delete(e.dirs, wd)
			}
		}
	}
}

func (e *events) close() { _ = unix.Close(e.fd) }
