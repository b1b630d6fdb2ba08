package store

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// Key is what [Store.Find] knows a run by: where its plan comes from, and its target.
func Key(source, target string) string {
	sum := sha256.Sum256([]byte(source + "\x00" + target))
	return hex.EncodeToString(sum[:12])
}

// NamedKey is the [Key] of a generated plan, which its maker names.
func NamedKey(name, target string) string { return Key("key "+name, target) }

// NewID returns an id that no run has yet.
func (s Store) NewID() string {
	for {
		id := fmt.Sprintf("%s-%04x", time.Now().Format("20060102"), rand.IntN(1<<16))
		if _, err := os.Lstat(filepath.Join(s.Dir, id)); err != nil {
			return id
		}
	}
}

// Claim makes the directory of a new run and returns its id: wanted or, if that
// is empty, a new one. The caller keeps other processes from starting a run meanwhile.
func (s Store) Claim(wanted string) (string, error) {
	if wanted == "" {
		wanted = s.NewID()
	} else if strings.Trim(wanted, "abcdefghijklmnopqrstuvwxyz0123456789-") != "" || wanted == "latest" {
		return "", fmt.Errorf("%q cannot be a run's id: use small letters, digits and -", wanted)
	}
	err := os.Mkdir(filepath.Join(s.Dir, wanted), 0o755)
	if errors.Is(err, fs.ErrExist) {
		err = fmt.Errorf("another run has the id %s: start this one again", wanted)
	}
	return wanted, err
}
