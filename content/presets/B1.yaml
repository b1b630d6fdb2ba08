# A literature search. Its pool, mode, policy and barrier are in the capability map.
goal: "Survey the literature on: {topic}"
worker_root: RESEARCH/{name}/runs/{run}/workers/{id}
stop_conditions: [required_mcp_unavailable, evidence_provenance_missing]
constraints:
  - Cite only sources that you have opened, each with its authors, year, title and a DOI, URL or path. Never cite from memory.
  - Keep what a source says apart from what you conclude from it.
  - evidence_provenance_missing means that you cannot reach sources, or cannot say where a claim that you need comes from.

briefs:
  literature_search_worker: |
    Map the field.

    Search broadly, with the synonyms that neighbouring disciplines use, and follow the references of the central works.
    Record each query with where and when you ran it, so that it can be repeated. List the works that matter, with a line
    on why, and the lines of work that they fall into.
  screening_worker: |
    Judge which evidence can be trusted.

    Write down your criteria for inclusion first. Then search for reviews, replications, null results, corrections and
    retractions, and hold what you find to the criteria. List what you include and what you exclude, each with its reason.
  extraction_worker: |
    Extract the results.

    Search for primary studies, and make a table of them: question, design, sample or data, measures, main result with
    its uncertainty, and stated limits. Give the page or table of each figure, and write "not reported" where it is not.

synthesis:
  output: RESEARCH/{name}/synthesis.md
  goal: |
    Synthesize the literature on {name}.

    Say what is established, what is disputed and what is unknown, and how strong the evidence is for each. End with one
    list of references, without duplicates.
final_review: [synthesis-reviewer]
