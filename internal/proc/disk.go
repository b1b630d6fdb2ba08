package proc

import (
	"errors"
	"fmt"
	"strings"

	"golang.org/x/sys/unix"
)

// FullDisk returns the first of dirs whose disk is full or nearly so, or "".
func FullDisk(dirs ...string) string {
	const nearlyFull = 1 << 20
	for _, dir := range dirs {
		var disk unix.Statfs_t
		if unix.Statfs(dir, &disk) == nil && disk.Blocks > 0 && disk.Bavail*uint64(disk.Bsize) < nearlyFull {
			return dir
		}
	}
	return ""
}

// FullDiskError is a failure that a full disk has probably caused.
type FullDiskError struct {
	Dir string // "" if it is not known which disk
	Err error
}

func (e *FullDiskError) Error() string {
	where := ""
	if e.Dir != "" {
		where = " at " + e.Dir
	}
	return fmt.Sprintf("%v\nThe disk is full%s: free some space, and run the same command again", e.Err, where)
}

func (e *FullDiskError) Unwrap() error { return e.Err }

// BlameDisk makes err a [*FullDiskError] if it says that a disk is full, or if
// that of one of dirs is. Programs do not always say why a write failed.
func BlameDisk(err error, dirs ...string) error {
	if _, blamed := errors.AsType[*FullDiskError](err); err == nil || blamed {
		return err
	}
	message := strings.ToLower(err.Error())
	if dir := FullDisk(dirs...); dir != "" || strings.Contains(message, "no space left") || strings.Contains(message, "quota exceeded") {
		return &FullDiskError{Dir: dir, Err: err}
	}
	return err
}
