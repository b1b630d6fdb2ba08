# Sets a repository up for claude-code-merge-queue, as its README says, with a
# worktree for each argument. The queue checks in a hook, as it pushes to origin.
cat >claude-code-merge-queue.config.mjs <<END
export default { integrationBranch: "main", checkCommand: "$CHECK" };
END
git add .
git commit -qm Configure
git clone -q --bare . "$WORK/origin"
git remote add origin "$WORK/origin"
git fetch -q origin
printf '#!/bin/sh\nexec claude-code-merge-queue check-push\n' >.git/hooks/pre-push
chmod +x .git/hooks/pre-push
for name; do
	git worktree add -q -b "lane/$name" "../repo-lane-$name"
	# Each landing removes the worktrees that have no commit of their own.
	git -C "../repo-lane-$name" commit -q --allow-empty -m "Begin $name"
done
