# The usual script: a worktree for each worker, added and then removed.
# $1 is git, wt or wtp; $TASKS lists a worker and its file on each line.
set -eu
tool=$1

add() {
	case $tool in
	git) git worktree add -q -B "$1" "$WORK/$1" "$BASE" ;;
	wt) wt switch --create "$1" --base "$BASE" --no-cd ;;
	wtp) wtp add -b "$1" "$BASE" ;;
	esac
}

remove() {
	case $tool in
	git) git worktree remove "$WORK/$1" ;;
	wt) wt remove --foreground --no-delete-branch "$1" ;;
	wtp) wtp remove "$1" ;;
	esac
}

place() {
	if [ "$tool" = git ]; then dir=$WORK/$1; else dir=$(git for-each-ref --format='%(worktreepath)' "refs/heads/$1"); fi
}

# Git now and then trips over a worktree that another lane is adding or removing.
lane() {
	while read -r worker file; do
		add "$worker" || { git update-ref -d "refs/heads/$worker"; add "$worker"; }
		place "$worker"
		(
			cd "$dir"
			sh -c "echo $worker >> $file"
			git add -A
			git commit -q -m "$worker"
		)
		remove "$worker" || remove "$worker"
	done <"$TASKS.$1"
}
