package diffview

import (
	"context"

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
func loadBlobs(ctx context.Context, repo *git.Repo, objects *git.Objects, files []*File) error {
	var blobs []*Side
	var ids []string
	for _, f := range files {
		for _, s := range []*Side{&f.Old, &f.New} {
			if s.mode.IsFile() {
				blobs, ids = append(blobs, s), append(ids, s.ID)
			}
		}
	}
	sizes, err := repo.Sizes(ctx, ids...)
	if err != nil {
		return err
	}
	for i, s := range blobs {
		s.Size = sizes[i]
	}
	left := int64(maxTotalContent)
	for _, f := range files {
		size := f.Old.Size + f.New.Size
		if f.Kind != Text || len(f.Hunks) == 0 || max(f.Old.Size, f.New.Size) > maxContentBytes || size > left {
			continue
		}
		left -= size
		for _, s := range []*Side{&f.Old, &f.New} {
			if s.Size == 0 {
				continue
			}
			blob, err := objects.Read(ctx, s.ID)
			if err != nil {
				return err
			}
			s.content = blob.Data
		}
	}
	return nil
}
