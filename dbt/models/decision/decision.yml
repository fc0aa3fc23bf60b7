sources:
  - name: lake
    tables:
      - name: decision
        description: One row per run and decision, with its candidates, its gold and the answer as it was returned.

models:
  - name: decision_answers
    description: >
      One row per run and decision. `outcome` is valid, invalid, failed or unattempted. A valid answer has
      `probabilities` and `logits` in the order of `labels`, its `confidence` and `predicted_place`. Places are from 1.
  - name: decision_statistics
    description: One row per run, decision and statistic. docs/tasks/decisions.md lists them.
  - name: decision_sums
    description: One row per run, slice, class and statistic, summed over decisions.
  - name: decision_ranks
    description: One row per run and slice, with the metrics that rank answers by their confidence.
  - name: decision_latencies
    description: One row per run and slice, with the median and 95th percentile of its calls' seconds.
  - name: decision_paraphrases
    description: One row per run and slice, counting its groups of exactly two decisions.
  - name: decision_refits
    description: One row per run and slice, with its held-out answers' calibration before and after the temperature refit.
  - name: decision_metrics
    description: One row per run, slice and metric. Scores run from 0 to 1, and Brier from 0 to 2.
    data_tests: [equals_the_stored_scores]
