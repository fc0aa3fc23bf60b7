sources:
  - name: lake
    tables:
      - name: latency
        description: >
          One row per run and case of the workload. The prediction is `timed` or `skipped`, or null if any
          of the case's calls failed. The calls themselves are in `timings`.

models:
  - name: latency_statistics
    description: One row per run, case and statistic. A case was timed, was skipped or failed.
  - name: latency_sums
    description: One row per run, slice and statistic, summed over cases.
  - name: latency_metrics
    description: One row per run and count of cases. Quantiles don't add up, so they are in `timing_metrics`.
    data_tests: [equals_the_stored_scores]
