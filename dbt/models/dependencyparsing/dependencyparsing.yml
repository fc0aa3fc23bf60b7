sources:
  - name: lake
    tables:
      - name: dependencyparsing
        description: >
          One row per run and gold sentence. The prediction has an arc for each gold word (null where the
          system split the text differently), and then those of the system's other words. Heads are numbered
          as in the gold, and are null where the head has no partner in the sentence.

models:
  - name: dependencyparsing_statistics
    description: >
      One row per run, sentence and statistic: gold and predicted words, those with the right head (uas), and
      those with the right relation too (las), also for content words alone (clas).
  - name: dependencyparsing_sums
    description: One row per run, slice and statistic, summed over sentences.
  - name: dependencyparsing_metrics
    description: One row per run, slice and metric. UAS, LAS and CLAS are F1 scores over words, from 0 to 1.
    data_tests: [equals_the_stored_scores]

unit_tests:
  - name: subtypes_are_ignored_and_a_wrong_relation_keeps_its_head
    model: dependencyparsing_statistics
    given:
      - input: source('lake', 'dependencyparsing')
        format: sql
        rows: |
          select 'r' as run_id, 0 as example_index, map {}::map(varchar, varchar) as label_map, false as subtypes,
            [{'head': 2, 'label': 'nmod:poss'}, {'head': 0, 'label': 'root'}, {'head': 2, 'label': 'punct'}] as gold,
            [{'head': 2, 'label': 'nmod'}, {'head': 0, 'label': 'root'}, {'head': 2, 'label': 'obj'}] as prediction
    expect:
      format: csv
      rows: |
        statistic,value
        gold_words,3
        predicted_words,3
        uas_correct,3
        las_correct,2
        gold_content_words,2
        predicted_content_words,3
        clas_correct,2
