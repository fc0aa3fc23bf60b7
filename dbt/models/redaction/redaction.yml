sources:
  - name: lake
    tables:
      - name: redaction
        description: One row per run and document, with its gold and predicted spans (half-open, in code points).

models:
  - name: redaction_statistics
    description: >
      One row per run, document and statistic: true positives, false positives and false negatives under
      coverage, exact span, and exact span + type. Rows with a class hold coverage within that type alone.
  - name: redaction_sums
    description: One row per run, slice, type and statistic, summed over documents.
  - name: redaction_metrics
    description: One row per run, slice and metric. Precision, recall and F1 are micro averages, from 0 to 1.
    data_tests: [equals_the_stored_scores]

unit_tests:
  - name: a_mask_goes_to_the_value_that_needs_it
    description: The wide mask covers both values. Giving it to the first would leave the second bare.
    model: redaction_statistics
    given:
      - input: source('lake', 'redaction')
        format: sql
        rows: |
          select 'r' as run_id, 0 as example_index, null::varchar as details,
            map {}::map(varchar, varchar) as label_map,
            [{'start': 1, 'end': 3, 'type': 'a'}, {'start': 5, 'end': 8, 'type': 'a'}] as gold,
            [{'start': 0, 'end': 9, 'type': 'a'}, {'start': 1, 'end': 3, 'type': 'b'}] as prediction
    expect:
      format: csv
      rows: |
        statistic,class,value
        coverage_tp,,2
        coverage_fp,,0
        coverage_fn,,0
        exact_tp,,1
        exact_fp,,1
        exact_fn,,1
        exact_type_tp,,0
        exact_type_fp,,2
        exact_type_fn,,2
        type_coverage_tp,a,1
        type_coverage_fp,a,0
        type_coverage_fn,a,1
        type_coverage_tp,b,0
        type_coverage_fp,b,1
        type_coverage_fn,b,0
