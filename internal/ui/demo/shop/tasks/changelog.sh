{
	printf '# Changelog\n\n'
	git log --reverse --no-merges --grep='^Orch-Worker:' --format='- %s'
} >CHANGELOG.md
