# `orch plan revise`: change what must change, so that all other work is kept.
steps:
  - id: plan-reviser
    role: plan-reviser
    goal: Work out which tasks and documents the requested change affects.
    returns: revision
    stop: always

  - id: document-reviser
    when: documents
    role: document-reviser
    goal: Bring the planning documents up to date.
    writes: "{documents}"
    review: [document-reviewer]
    stop: always
