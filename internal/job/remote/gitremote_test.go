package remote

import (
	"errors"
	"testing"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/test/orchtest"
)

func TestNoReceiptOutlivesItsOrder(t *testing.T) {
	t.Parallel()
	r := orchtest.NewRepo(t, nil)
	origin := r.In(t.TempDir())
	origin.Git("init", "--quiet", "--bare")
	repo, err := git.Open(t.Context(), r.Dir)
	if err != nil {
		t.Fatal(err)
	}
	d := &delivery{
		gitRemote: newGitRemote(repo, origin.Dir), ticket: Ticket{Session: "session", Job: "job"},
		orderID: r.Commit("Order", nil), previous: r.Commit("Receipt", nil), ref: remoteRefs("session/job") + receiptRef + "1",
	}
	if err := d.push(t.Context()); !errors.Is(err, errWithdrawn) {
		t.Errorf("got %v, want it withdrawn", err)
	}
	if refs := origin.Git("for-each-ref"); refs != "" {
		t.Errorf("the git remote holds:\n%s", refs)
	}
}
