sources:
  - name: lake
    tables:
      - name: imported
        description: One row per imported run and example. `details` holds the scores that the tool gave it.

models:
  - name: imported_statistics
    description: >
      One row per run, example and statistic: each of the tool's scores under its own name, and under a class
      that describes the figure, what that figure is computed from.
  - name: imported_sums
    description: One row per run, slice, class and statistic, summed over examples.
  - name: imported_metrics
    description: One row per run, slice and metric. The tool's figures on its own scale, and its headline as `score`.
    data_tests: [equals_the_stored_scores]

unit_tests:
  - name: a_crashed_sample_has_no_score_and_is_counted
    model: imported_statistics
    given:
      - input: source('lake', 'imported')
        format: sql
        rows: |
          select 'r' as run_id, map {'acc': 'mean'} as figures, []::varchar[] as lower_is_better,
            'acc' as headline, 'x' as gold, *
          from (values (0, null, '{"scores": {"acc": 1}}'), (1, 'error', '{"scores": {}}'))
            as logged (example_index, failure, details)
    expect:
      format: csv
      rows: |
        example_index,statistic,value
        0,acc,1
        0,weighted_score,1
        0,weight,1
        0,unweighted_score,1
        0,scored,1
        1,left_out,1
