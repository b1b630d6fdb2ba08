package review

import (
	"bufio"
	"context"
	"io"
	"strconv"
	"strings"

	"github.com/orch/orch/internal/git"
)

// Colours need a file from its first line: a hunk may start inside a comment.
// Beyond these limits a file is shown without them.
const (
	maxContentBytes = 256 << 10
	maxTotalContent = 8 << 20
)

// loadBlobs fills in every size, and the content of text files while the
// limits allow.
func loadBlobs(ctx context.Context, repo *git.Repo, files []*File) error {
	var blobs []*Side
	for _, f := range files {
		for _, s := range []*Side{&f.Old, &f.New} {
			if s.ID != "" && s.Mode != modeSubmodule {
				blobs = append(blobs, s)
			}
		}
	}
	err := catFile(ctx, repo, "--batch-check", blobs, func(*Side, *bufio.Reader) error { return nil })
	if err != nil {
		return err
	}
	var wanted []*Side
	left := int64(maxTotalContent)
	for _, f := range files {
		size := f.Old.Size + f.New.Size
		if f.Kind != Text || len(f.Hunks) == 0 || max(f.Old.Size, f.New.Size) > maxContentBytes || size > left {
			continue
		}
		left -= size
		for _, s := range []*Side{&f.Old, &f.New} {
			if s.Size > 0 {
				wanted = append(wanted, s)
			}
		}
	}
	return catFile(ctx, repo, "--batch", wanted, func(s *Side, r *bufio.Reader) error {
		content := make([]byte, s.Size+1) // git adds a newline
		_, err := io.ReadFull(r, content)
		s.content = string(content[:s.Size])
		return err
	})
}

// catFile sets each blob's size, and has body read what follows the size.
func catFile(ctx context.Context, repo *git.Repo, mode string, blobs []*Side, body func(*Side, *bufio.Reader) error) error {
	if len(blobs) == 0 {
		return nil
	}
	var ids strings.Builder
	for _, s := range blobs {
		ids.WriteString(s.ID + "\n")
	}
	cmd := repo.Git("cat-file", "--buffer", mode+"=%(objectsize)").Stdin(strings.NewReader(ids.String()))
	return consume(ctx, cmd, func(r *bufio.Reader) error {
		for _, s := range blobs {
			size, _, err := readLine(r)
			if err != nil {
				return err
			}
			if s.Size, err = strconv.ParseInt(size, 10, 64); err != nil {
				return errUnexpected
			}
			if err := body(s, r); err != nil {
				return err
			}
		}
		return nil
	})
}
