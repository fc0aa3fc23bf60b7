sources:
  - name: lake
    tables:
      - name: imageclassification
        description: One row per run and image, with its gold class and the classes and scores that were predicted.

models:
  - name: imageclassification_statistics
    description: >
      One row per run, image and statistic: `tp`, `fp` and `fn` for the best class, whether the gold is among
      the best k (`top_k_hits`), and k itself (`top_k`).
  - name: imageclassification_sums
    description: One row per run, slice, class and statistic, summed over images.
  - name: imageclassification_metrics
    description: One row per run, slice and metric. Top-k accuracy and the label metrics run from 0 to 1.
    data_tests: [equals_the_stored_scores]

unit_tests:
  - name: the_second_best_score_is_a_top_two_hit
    model: imageclassification_statistics
    given:
      - input: source('lake', 'imageclassification')
        format: sql
        rows: |
          select 'r' as run_id, 0 as example_index, 2 as top_k, 'owl' as gold_class, false as is_vector,
            false as ranks_too_few,
            ['cat', 'dog', 'owl'] as listed_classes, [0.1, 0.6, 0.3] as listed_scores
    expect:
      format: csv
      rows: |
        statistic,class,value
        fn,owl,1
        fp,dog,1
        top_k_hits,,1
        top_k,,2
