# A review swarm. Three agents read the same code, each for one kind of fault, and none
# may change it. A fourth makes one report of their findings and disagreements.
goal: Review pkg/auth before the release
required_outputs: [docs/reviews/auth.md]
budgets:
  max_steps: 100

workers:
  - id: read
    archetype: explorer
    foreach: [correctness, security, tests]
    goal: |
      Review pkg/auth for {item} alone. Report each fault as a finding, with its file,
      line and severity, and say how it would show. Leave matters of taste out.

  - id: report
    archetype: synthesizer
    goal: |
      Write docs/reviews/auth.md: one list of the findings, the worst first. Check each
      against the code, join those that are the same, and say who found it.
    allowed_artifacts: [docs/reviews/auth.md]
    review: document
