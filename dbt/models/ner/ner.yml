sources:
  - name: lake
    tables:
      - name: ner
        description: One row per run and sentence, with each token's gold tag and its predicted one after `label_map`.

models:
  - name: ner_statistics
    description: >
      One row per run, sentence, entity type and statistic: entities that match in both ends and type (tp),
      and those only predicted (fp) or only in the gold (fn). Rows without a type count tokens.
  - name: ner_sums
    description: One row per run, slice, entity type and statistic, summed over sentences.
  - name: ner_metrics
    description: One row per run, slice and metric. Precision, recall and F1 are micro averages, from 0 to 1.
    data_tests: [equals_the_stored_scores]

unit_tests:
  - name: one_long_entity_matches_neither_of_two_short_ones
    model: ner_statistics
    given:
      - input: source('lake', 'ner')
        format: sql
        rows: |
          select 'r' as run_id, 0 as example_index, null::varchar as details,
            'default' as mode, null::varchar as scheme, map {}::map(varchar, varchar) as label_map,
            ['B-X', 'L-X', 'B-X', 'L-X'] as gold, ['B-X', 'I-X', 'I-X', 'L-X'] as prediction
    expect:
      format: csv
      rows: |
        statistic,class,value
        tp,X,0
        fp,X,1
        fn,X,2
        tokens,,4
        correct_tokens,,2

  - name: strict_mode_drops_an_entity_that_opens_with_i
    model: ner_statistics
    given:
      - input: source('lake', 'ner')
        format: sql
        rows: |
          select 'r' as run_id, 0 as example_index, null::varchar as details,
            'strict' as mode, 'IOB2' as scheme, map {}::map(varchar, varchar) as label_map,
            ['B-X', 'I-X'] as gold, ['I-X', 'I-X'] as prediction
    expect:
      format: csv
      rows: |
        statistic,class,value
        tp,X,0
        fp,X,0
        fn,X,1
        tokens,,2
        correct_tokens,,1
