# How all planning starts. The scale that comes of it names the next workflow.
# docs/formats.md explains the keys.
steps:
  - id: requirement-analyzer
    role: requirement-analyzer
    goal: Work out what the request asks for, and how large it is.
    returns: analysis
    stop: settled

  - id: scale-survey
    when: unsettled
    role: codebase-analyzer
    goal: The analysis could not settle the scale. Find the facts that it says are missing.
    returns: survey

  - id: scale-analyzer
    when: unsettled
    role: requirement-analyzer
    goal: Analyse the request again with the survey's facts. This time the scale must be settled.
    returns: analysis
    stop: always
