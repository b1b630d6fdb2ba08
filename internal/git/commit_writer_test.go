package git_test

import (
	"testing"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/test/orchtest"
)

func TestACommitWriterWritesWhatCommitTreeDoes(t *testing.T) {
	t.Parallel()
	for _, encoding := range []string{"", "ISO-8859-1"} {
		r := orchtest.NewRepo(t, orchtest.Files{"a": "a\n", ".gitattributes": "* text eol=crlf\n"})
		first := r.Git("rev-parse", "HEAD")
		r.Commit("Second", orchtest.Files{"b": "b\n"})
		if encoding != "" {
			r.Git("config", "i18n.commitEncoding", encoding)
		}
		repo, err := git.Open(t.Context(), r.Dir)
		if err != nil {
			t.Fatal(err)
		}
		repo = repo.With("GIT_AUTHOR_NAME= <Zoë>, ", "GIT_AUTHOR_DATE=@86400 +0130", "GIT_COMMITTER_DATE=2001-02-03 04:05:06 -0700")
		config, err := repo.Config(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		q := repo.Quarantine()
		writer := q.CommitWriter(repo.Identity())
		defer writer.Close()
		commit := git.NewCommit{Tree: r.Git("rev-parse", "HEAD^{tree}"), Parents: []string{r.Git("rev-parse", "HEAD"), first}}
		for _, commit.Message = range []string{"Plain\n", "", "No newline", "\nSüß\r\n\n\n# body\n", "Latin \xe9\n", "A \x00\n"} {
			if err := q.Open(); err != nil {
				t.Fatal(err)
			}
			got, gotErr := writer.Write(t.Context(), commit, config)
			stored, _ := q.Repo().Exist(t.Context(), got)
			want, wantErr := q.Repo().CommitTree(t.Context(), commit)
			if got != want || (gotErr == nil) != (wantErr == nil) || stored != (wantErr == nil) {
				t.Errorf("%q in %q: got %s (%v, stored: %t), want %s (%v)", commit.Message, encoding, got, gotErr, stored, want, wantErr)
			}
			q.Close()
		}
	}
}
