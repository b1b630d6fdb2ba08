# Work that crosses a boundary or makes a lasting choice is designed before it is built.
steps:
  - id: codebase-analyzer
    role: codebase-analyzer
    goal: Gather the facts about this repository that the design must rest on.
    returns: survey

  - id: ui-spec
    when: ui
    role: ui-spec-designer
    goal: Specify the user interface for {name}.
    writes: docs/design/{name}-ui.md
    template: ui-spec.md
    review: [document-reviewer]
    stop: always

  - id: adr
    when: adr
    role: adr-author
    goal: Record the lasting choices for {name}.
    writes: docs/adr/{name}-*.md
    template: adr.md
    verification: "! grep -L -E '^Status: (Proposed|Accepted)' docs/adr/{name}-*.md | grep ."
    review: [document-reviewer]
    stop: always

  - id: accept-adr
    when: adr
    goal: Accept the decisions for {name}.
    writes: docs/adr/{name}-*.md
    run: |
      for record in docs/adr/{name}-*.md; do
        sed 's/^Status: Proposed/Status: Accepted/' "$record" > "$record.new" && mv "$record.new" "$record" || exit
      done

  - id: design-doc
    role: technical-designer
    goal: Design {name}.
    writes: docs/design/{name}.md
    template: design-doc.md
    review: [code-verifier, document-reviewer, design-sync]
    stop: always

  - id: acceptance-test-generator
    role: acceptance-test-generator
    goal: Specify the acceptance tests for {name}.
    writes: docs/plans/{name}-tests.md
    template: acceptance-tests.md

  - id: work-planner
    role: work-planner
    goal: Plan the work on {name}.
    writes: docs/plans/{name}.md
    template: work-plan.md
    review: [document-reviewer]
    stop: always

  - id: task-decomposer
    role: task-decomposer
    goal: Turn the work plan into tasks for builders.
    returns: tasks
    stop: running

# What the finished plan ends with.
closing_builder:
  id: quality-fixer
  goal: Make the whole repository pass its checks, now that every task is in.
final_review: [code, security]
