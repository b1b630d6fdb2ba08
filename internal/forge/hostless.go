package forge

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"strings"
)

// proposeWithoutHost serves a remote whose address names no host, as that of a local
// mirror does. Only gh can then tell the repository, from its default or another remote.
func (f *Forge) proposeWithoutHost(ctx context.Context, p Proposal) (Proposed, error) {
	program, err := exec.LookPath("gh")
	if err != nil {
		return Proposed{}, errNoGh
	}
	g := gh{program: program, dir: f.repo.Dir()}
	var printed bytes.Buffer
	if g.run(ctx, nil, &printed, "pr", "list", "--head="+p.Branch, "--json=url") != nil {
		return Proposed{}, errUnknownHost
	}
	var open []struct{ URL string }
	if err := json.Unmarshal(printed.Bytes(), &open); err != nil {
		return Proposed{}, fmt.Errorf("read what `gh pr list` printed: %w", err)
	}
	if len(open) > 0 {
		return Proposed{URL: open[0].URL, Updated: true}, nil
	}
	var url strings.Builder
	err = g.run(ctx, []byte(cut(p.Body.fill(""), maxBody)), &url, "pr", "create",
		"--head="+p.Branch, "--base="+cmp.Or(p.Base, f.target), "--title="+p.Title, fmt.Sprint("--draft=", p.Draft), "--body-file=-")
	return Proposed{URL: strings.TrimSpace(url.String())}, err
}
