package secret

import (
	"cmp"
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"syscall"

	"github.com/orch/orch/internal/atomicfile"
	"github.com/orch/orch/internal/text"
)

// Vault masks text so that it can be restored. Each secret becomes a tag, such
// as ***{K3QF7A}, which says nothing of its value. The values of the tags in use
// are kept in an encrypted file. It is not safe for concurrent use.
type Vault struct {
	path, keyPath string

	known   []Secret          // longest first
	tags    map[string]string // by value
	kept    map[string]Secret // by tag
	unsaved bool
}

var tag = text.Pattern(`\*\*\*\{[A-Z2-7]{6}\}`)

// OpenVault reads the vault at path. One that is missing, or whose key is, is empty.
func OpenVault(path, keyPath string) (*Vault, error) {
	v := &Vault{path: path, keyPath: keyPath, tags: map[string]string{}, kept: map[string]Secret{}}
	sealed, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return v, nil
	} else if err != nil {
		return nil, err
	}
	key, err := v.key()
	if err != nil {
		return nil, err
	}
	plain, err := key.Open(nil, nil, sealed, nil)
	if err != nil {
		return v, nil //nolint:nilerr // only a job that needs a value fails, in Reveal
	}
	if err := json.Unmarshal(plain, &v.kept); err != nil {
		return nil, fmt.Errorf("read %s: %w", path, err)
	}
	for tag, s := range v.kept {
		v.tags[s.Value] = tag
	}
	v.Add(slices.Collect(maps.Values(v.kept)))
	return v, nil
}

// Add makes secrets known. None is stored until it has been concealed.
func (v *Vault) Add(secrets []Secret) {
	if len(secrets) == 0 {
		return
	}
	all := slices.Concat(v.known, secrets)
	slices.SortFunc(all, func(a, b Secret) int {
		return cmp.Or(longestFirst(a.Value, b.Value), strings.Compare(b.Source, a.Source))
	})
	v.known = slices.CompactFunc(all, func(a, b Secret) bool { return a.Value == b.Value })
}

// Keep is [Vault.Add] for secrets that a later process must know too.
func (v *Vault) Keep(secrets []Secret) {
	v.Add(secrets)
	for _, s := range secrets {
		v.tagOf(s)
	}
}

// Known returns all the secrets. The caller must not change them.
func (v *Vault) Known() []Secret { return v.known }

// Conceal replaces each known secret in s by its tag, which lasts once the vault is saved.
func (v *Vault) Conceal(s string) string {
	for _, secret := range v.known {
		if strings.Contains(s, secret.Value) {
			s = strings.ReplaceAll(s, secret.Value, v.tagOf(secret))
		}
	}
	// A password that is too short to look for elsewhere is concealed with its user.
	return replaceUserInfo(s, func(info, _ string) string {
		return "://" + v.tagOf(Secret{Value: info[len("://") : len(info)-1]}) + "@"
	})
}

func (v *Vault) tagOf(s Secret) string {
	if v.tags[s.Value] == "" {
		tag := masked + "{" + rand.Text()[:6] + "}"
		v.tags[s.Value], v.kept[tag], v.unsaved = tag, s, true
	}
	return v.tags[s.Value]
}

// Reveal undoes [Vault.Conceal].
func (v *Vault) Reveal(s string) (_ string, err error) {
	if !strings.Contains(s, masked+"{") {
		return s, nil
	}
	return tag().ReplaceAllStringFunc(s, func(tag string) string {
		secret, kept := v.kept[tag]
		if !kept {
			err = fmt.Errorf("the value of %s is lost, since %s or its key %s has changed: start a new run with --fresh", tag, v.path, v.keyPath)
		}
		return secret.Value
	}), err
}

// Save makes the values of all tags durable.
func (v *Vault) Save() error {
	if !v.unsaved {
		return nil
	}
	key, err := v.key()
	if err != nil {
		return err
	}
	plain, err := json.Marshal(v.kept)
	if err != nil {
		return err
	}
	err = atomicfile.WriteDurably(v.path, key.Seal(nil, nil, plain, nil), 0o600)
	v.unsaved = err != nil
	return err
}

// key reads the key, which the first process to need one makes.
func (v *Vault) key() (cipher.AEAD, error) {
	file, err := os.OpenFile(v.keyPath, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX); err != nil {
		return nil, fmt.Errorf("lock %s: %w", v.keyPath, err)
	}
	seed, err := io.ReadAll(file)
	if err == nil && len(seed) == 0 {
		seed = []byte(rand.Text())
		_, err = file.Write(seed)
		err = errors.Join(err, file.Sync())
	}
	if err != nil {
		return nil, err
	}
	key := sha256.Sum256(seed)
	block, err := aes.NewCipher(key[:])
	if err != nil {
		return nil, err
	}
	return cipher.NewGCMWithRandomNonce(block)
}
