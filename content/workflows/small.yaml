# One outcome, by one evident route: the approved analysis is the one builder's task.
steps: []
