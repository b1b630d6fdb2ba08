package remote

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/aes"
	"crypto/cipher"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/job"
)

// A message is a commit whose one file is an order, a receipt or what a job is told, and whose
// parents are the commits that it speaks of. The file is encrypted, since a git
// remote may have more readers than briefs and logs are meant for.
const messageFile = "parcel"

// order is a job as it travels.
type order struct {
	Job job.Job `json:"job"`
	// Withheld names the variables of the worker's env that the machine must supply.
	Withheld []string `json:"withheld,omitempty"`
}

// receipt is what has come of an order so far.
type receipt struct {
	Machine  string `json:"machine"`
	Previous string `json:"previous,omitempty"`
	// Log is what was printed since Previous.
	Log []byte `json:"log,omitempty"`

	// Result is the job's if Final, and otherwise work that awaits its verification.
	Result *job.Result `json:"result,omitempty"`
	Final  bool        `json:"final,omitempty"`
	Error  string      `json:"error,omitempty"`
	// Saved is what the job's save ref holds.
	Saved string `json:"saved,omitempty"`
}

// writeMessage writes a message that only t opens, and returns its id.
func writeMessage[T order | receipt | job.Message](ctx context.Context, repo *git.Repo, t Ticket, content T, commits ...string) (string, error) {
	var plain bytes.Buffer
	zipper := gzip.NewWriter(&plain)
	if err := errors.Join(json.NewEncoder(zipper).Encode(content), zipper.Close()); err != nil {
		return "", err
	}
	aead, err := t.cipher()
	if err != nil {
		return "", err
	}
	sealed := aead.Seal(nil, nil, plain.Bytes(), []byte(t.Name()))
	file, err := repo.WriteFile(ctx, messageFile, sealed)
	if err != nil {
		return "", err
	}
	tree, err := repo.MakeTree(ctx, file)
	if err != nil {
		return "", err
	}
	parents := slices.Compact(slices.Sorted(slices.Values(commits)))
	parents = slices.DeleteFunc(parents, func(id string) bool { return id == "" })
	return repo.CommitTree(ctx, git.NewCommit{Tree: tree, Parents: parents, Message: "orch: " + t.Name() + "\n"})
}

// readMessage reads the message with the given id.
func readMessage[T order | receipt | job.Message](ctx context.Context, objects *git.Objects, t Ticket, id string) (content T, err error) {
	sealed, err := objects.Read(ctx, id+":"+messageFile)
	if err != nil {
		return content, err
	}
	aead, err := t.cipher()
	if err != nil {
		return content, err
	}
	plain, err := aead.Open(nil, nil, []byte(sealed.Data), []byte(t.Name()))
	if err != nil {
		return content, fmt.Errorf("%s was not written for %s: %w", id, t.Name(), err)
	}
	unzipper, err := gzip.NewReader(bytes.NewReader(plain))
	if err != nil {
		return content, err
	}
	decoder := json.NewDecoder(unzipper)
	// A setting that is ignored could be a gate that is skipped.
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&content); err != nil {
		return content, fmt.Errorf("read %s: %w: install the same release of orch on every machine", t.Name(), err)
	}
	return content, nil
}

func (t Ticket) cipher() (cipher.AEAD, error) {
	block, err := aes.NewCipher(t.Key)
	if err != nil {
		return nil, fmt.Errorf("the key of %s: %w", t.Name(), err)
	}
	return cipher.NewGCMWithRandomNonce(block)
}
