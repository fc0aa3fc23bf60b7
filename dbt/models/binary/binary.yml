sources:
  - name: lake
    tables:
      - name: binary
        description: One row per run and example, with its gold class and the score that it got for being `positive`.

models:
  - name: binary_statistics
    description: >
      One row per run, example and statistic. `positives` or `negatives`, whose class is the probability's bin; the
      verdict at the threshold; and the errors of a probability. `misranking` only puts other scores in order.
  - name: binary_points
    description: Lists of golds and scores by run, slice and bucket, with the run's threshold and the precision or recall that it wants.
  - name: binary_point_sums
    description: AUROC, average precision and the chosen threshold of each run and slice, as rows of sums.
  - name: binary_sums
    description: One row per run, slice, class and statistic, summed over examples.
  - name: binary_metrics
    description: One row per run, slice and metric. All but `log_loss` and the counts run from 0 to 1.
    data_tests: [equals_the_stored_scores]

unit_tests:
  - name: a_tie_counts_as_half_a_pair
    model: binary_point_sums
    given:
      - input: ref('binary_points')
        format: sql
        rows: |
          select 'r' as run_id, 'all' as slice_by, 'all' as slice, null::int as bucket, null::varchar as class,
            [1, 1, 0, 0]::double[] as golds, [0.9, 0.5, 0.5, 0.1]::double[] as scores,
            null::double as wanted_precision, null::double as wanted_recall, 0.5::double as fixed_threshold
    expect:
      format: sql
      rows: |
        select 'r' as run_id, 'all' as slice_by, 'all' as slice, null::int as bucket, null::varchar as class,
          'ranked_' || name as statistic, null::hugeint as fixed_point_total, [figure::double] as samples
        from (
          values ('auroc', 3.5 / 4), ('average_precision', (1 + 2 / 3) / 2),
            ('threshold', null), ('recall_at_precision', null), ('precision_at_recall', null)
        ) as figures (name, figure)
