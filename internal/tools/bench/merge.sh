# How both scripts go on: run three lanes, then check and merge each branch.
lane 0 & first=$!
lane 1 & second=$!
lane 2 & third=$!
wait $first
wait $second
wait $third

while read -r worker file; do
	[ "$(git diff --name-only "$BASE" "$worker")" = "$file" ]
	git merge -q --no-ff --no-edit "$worker"
done <"$TASKS"
