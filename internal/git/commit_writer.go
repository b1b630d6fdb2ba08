package git

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"
	"unicode/utf8"
)

// Identity is the author and the committer of new commits, with the time, as
// git gives them. It is safe for concurrent use.
type Identity struct {
	repo *Repo

	mu      sync.Mutex
	second  int64 // in which headers was asked for, and for which it holds
	headers string
}

// Identity returns the identity under which r commits.
func (r *Repo) Identity() *Identity { return &Identity{repo: r} }

// now returns the author and committer lines of a commit.
func (id *Identity) now(ctx context.Context) (string, error) {
	id.mu.Lock()
	defer id.mu.Unlock()
	second := time.Now().Unix()
	if second == id.second {
		return id.headers, nil
	}
	var headers strings.Builder
	for _, role := range []string{"author", "committer"} {
		line, err := id.repo.command("", words("var", "GIT_"+strings.ToUpper(role)+"_IDENT")).Line(ctx)
		if err != nil {
			return "", err
		}
		headers.WriteString(role + " " + line + "\n")
	}
	id.second, id.headers = second, headers.String()
	return id.headers, nil
}

// CommitWriter writes the commits that [Repo.CommitTree] would into a quarantine,
// without a process for each. It is for one goroutine at a time.
type CommitWriter struct {
	session
	quarantine *Quarantine
	identity   *Identity
}

// CommitWriter returns a writer, which works while q is open. The caller must close it.
func (q *Quarantine) CommitWriter(identity *Identity) *CommitWriter {
	hash := q.repo.command("write a commit", words("hash-object", "-w", "-t", "commit", "--no-filters", "--stdin-paths"))
	return &CommitWriter{session: session{command: hash}, quarantine: q, identity: identity}
}

// Write returns the id of a commit whose tree and parents are given by their ids.
// A signature or another encoding than UTF-8 is left to git commit-tree, as is
// saying why a commit cannot be made.
func (w *CommitWriter) Write(ctx context.Context, c NewCommit, config Config) (string, error) {
	if !c.Sign && config["i18n.commitencoding"] == "" {
		if id, err := w.writePlain(ctx, c); err == nil && id != "" {
			return id, nil
		}
	}
	return w.quarantine.repo.CommitTree(ctx, c)
}

func (w *CommitWriter) writePlain(ctx context.Context, c NewCommit) (id string, err error) {
	identity, err := w.identity.now(ctx)
	if err != nil {
		return "", err
	}
	object := strings.Join(append([]string{"tree " + c.Tree}, c.Parents...), "\nparent ") + "\n" + identity + "\n" + c.Message
	if !utf8.ValidString(object) || strings.Contains(object, "\x00") {
		return "", nil
	}
	file := filepath.Join(w.quarantine.dir, "commit")
	if err := os.WriteFile(file, []byte(object), 0o600); err != nil {
		return "", err
	}
	err = w.ask(ctx, func(p *Process) (err error) {
		id, err = p.request(file + "\n")
		return err
	})
	return id, err
}
