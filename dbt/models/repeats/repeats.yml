sources:
  - name: lake
    tables:
      - name: repeats
        description: One row per example of a run with repeats, which is its first sample's in the scorer's source.

models:
  - name: repeats_statistics
    description: >
      One row per run, example, k and statistic, for runs with repeats whose examples are right or wrong. The
      class is as `k=4`, which keeps it apart from numbered labels, and the `example_index` is that of the example's first sample.
  - name: repeats_sums
    description: One row per run, slice, k and statistic, summed over examples.
  - name: repeats_metrics
    description: One row per run, slice and metric. pass@k, pass^k and majority@k are means over examples, from 0 to 1.
    data_tests: [equals_the_stored_scores]
