# One feature, split over three agents. Two start at once; the third builds on both.
goal: Let the report command write CSV
design: |
  export.CSV(w io.Writer, rows [][]string) error writes RFC 4180.
  The command gets a flag --csv, which is off by default.
forbidden_artifacts: [go.mod, go.sum]   # the standard library is enough
validate: [go vet ./..., go test ./...]
barrier_rules:
  on_failure: block                     # half a feature is no use

workers:
  - id: encoder
    goal: Implement export.CSV.
    acceptance_criteria:
      - Commas, quotes and line breaks within a field survive a round trip.
      - A failed write is returned.
    allowed_artifacts: [export/]
    verification: go test ./export/

  - id: manual
    goal: Document the --csv flag, with an example.
    allowed_artifacts: [docs/, README.md]
    review: document

  - id: command
    goal: Add the --csv flag, as the manual describes it.
    depends_on: [encoder, manual]
    context: [cmd/report/main.go]
    allowed_artifacts: [cmd/report/]
    verification: go test ./cmd/report/
