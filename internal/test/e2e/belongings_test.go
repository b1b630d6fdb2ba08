package e2e_test

import (
	"maps"
	"strings"
)

// makeBusy gives the checkout every kind of uncommitted work, all under mine/.
// The repository must track mine/edited, mine/staged and mine/deleted, and
// ignore *.log; see busyFiles.
func (p *project) makeBusy() {
	p.sh(`cd mine
		echo stashed >>edited && echo stashed >new && git stash push --quiet --include-untracked .
		printf 'unstaged\r\n\0' >>edited
		echo staged >>staged && git add staged && echo 'and more' >>staged
		echo added >added && chmod +x added && git add added
		echo intended >intended && git add --intent-to-add intended
		rm deleted
		echo untracked >'un tracked' && ln -s nowhere link && echo ignored >ignored.log`)
}

func busyFiles(files map[string]string) map[string]string {
	all := map[string]string{".gitignore": "*.log\n", "mine/edited": "1\n", "mine/staged": "2\n", "mine/deleted": "3\n"}
	maps.Copy(all, files)
	return all
}

// belongings describes, byte for byte, all that makeBusy made. It includes the
// whole status, so a checkout that has not followed its branch differs too.
func (p *project) belongings() string {
	return strings.ReplaceAll(p.sh(`
		git --no-optional-locks status --porcelain=v2 --untracked-files=all
		git log --walk-reflogs --format='%H %gs' refs/stash
		cd mine && ls -lniA && cksum edited staged added intended 'un tracked' ignored.log`), "\t", " ")
}
