# A peer review. Its pool, mode, policy and barrier are in the capability map.
goal: "Peer-review this work, which is in the repository unless it says otherwise: {topic}"
worker_root: RESEARCH/{name}/runs/{run}/workers/{id}
stop_conditions: [required_mcp_unavailable, evidence_provenance_missing]
constraints:
  - Read the whole work before you judge it, and tie each point to a section, figure or line.
  - Mark each point major, if a conclusion depends on it, or minor, and say what would resolve it.
  - End with one recommendation out of accept, minor revision, major revision and reject.
  - evidence_provenance_missing means that you cannot find the work, or a source that your judgement would rest on.

briefs:
  methodologist: |
    Review the methods.

    Can this design answer this question? Examine sampling, controls, confounders, measures and statistics, recompute
    what the reported figures allow, and ask whether someone else could repeat the study from the text.
  domain_expert: |
    Review the contribution.

    Is it new, and does it matter to the field? Check that earlier work is represented fairly, name what is missing
    from it, and test the interpretation against what is already known.
  reviewer_2: |
    Make the strongest honest case against the work.

    Find the claim that everything rests on, and try to break it: another explanation of the same results, a case that
    was left out, a conclusion that goes beyond the data. Say so where it withstands you.

synthesis:
  output: RESEARCH/{name}/peer-review.md
  goal: |
    Write the peer review of {name}.

    Give one recommendation with its reasons, then the revisions that are required, the gravest first, and then those
    that are suggested. Say which reviewers raised each.
final_review: [synthesis-reviewer]
