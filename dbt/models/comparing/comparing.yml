sources:
  - name: comparing
    schema: main
    description: Temporary tables, which warehouse/comparing fills.
    tables:
      - {name: baseline_metrics, description: "The baseline's metrics, with the rows of their intervals."}
      - {name: candidate_metrics, description: "The candidate's."}
      - {name: baseline_replicates, description: One row per figure and resample in which it is defined.}
      - {name: candidate_replicates, description: "The same resamples, scored for the candidate."}
      - {name: sides, description: The rows of `comparing_figures`.}
      - {name: gated, description: The rows of `comparing_differences` that a gate judges.}

models:
  - name: comparing_figures
    description: One row per slice and metric other than a count, with both runs' values.
  - name: comparing_differences
    description: The same rows, with the difference's 95% interval and two-sided p-value, if a test is valid.
  - name: comparing_verdicts
    description: One row per gated figure, with its corrected p-value and whether it passes.
  - name: comparing_agreement
    description: One row, for two runs of decisions. Of those that both have, who was right, and how many labels are equal.
  - name: comparing_changes
    description: One row per example that the candidate scores better or worse on, the largest change first.
