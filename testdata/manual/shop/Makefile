test:
	@sh tests/run.sh

docs:
	@echo 'Reports can be exported as CSV.' >docs/export.md

.PHONY: test docs
