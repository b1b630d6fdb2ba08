# The expert script: three worktrees that exist already, and are reused.
set -eu

lane() {
	cd "$WORK/expert$1"
	while read -r worker file; do
		git checkout -q -f -B "$worker" "$BASE"
		git clean -q -ffdx
		sh -c "echo $worker >> $file"
		git add -A
		git commit -q -m "$worker"
	done <"$TASKS.$1"
}
