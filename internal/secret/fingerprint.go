package secret

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
)

// Fingerprint lets another machine recognise a secret that it is not told.
type Fingerprint struct {
	Source string `json:"source"`
	Length int    `json:"length"`
	// Sum adds up the value's bytes, which rules out most places without hashing.
	Sum    byte   `json:"sum"`
	Salt   string `json:"salt"`
	Digest []byte `json:"digest"`
}

// Fingerprint returns a new fingerprint of s.
func (s Secret) Fingerprint() Fingerprint {
	f := Fingerprint{Source: s.Source, Length: len(s.Value), Salt: rand.Text()}
	for i := range len(s.Value) {
		f.Sum += s.Value[i]
	}
	f.Digest = f.digestOf(s.Value)
	return f
}

func (f Fingerprint) digestOf(value string) []byte {
	digest := sha256.Sum256([]byte(f.Salt + value))
	return digest[:]
}

// Find returns the secret, if content holds it.
func (f Fingerprint) Find(content string) (_ Secret, found bool) {
	var sum byte
	for end := 1; end <= len(content); end++ {
		sum += content[end-1]
		if end < f.Length {
			continue
		}
		value := content[end-f.Length : end]
		if sum == f.Sum && bytes.Equal(f.digestOf(value), f.Digest) {
			return Secret{Value: value, Source: f.Source}, true
		}
		sum -= content[end-f.Length]
	}
	return Secret{}, false
}
