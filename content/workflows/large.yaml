# More than one design's worth of work: first agree on what the product must do.
steps:
  - id: prd
    role: prd-author
    goal: Write the product requirements for {name}.
    writes: docs/prd/{name}.md
    template: prd.md
    review: [document-reviewer]
    stop: always

then: medium
