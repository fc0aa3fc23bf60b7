sources:
  - name: lake
    tables:
      - name: pos
        description: >
          One row per run and gold sentence. The prediction has a tag for each gold word (null where the
          system split the text differently), and then the tags of the system's other words.

models:
  - name: pos_statistics
    description: One row per run, sentence, tag and statistic (tp, fp, fn), and the number of predicted words.
  - name: pos_sums
    description: One row per run, slice, tag and statistic, summed over sentences.
  - name: pos_metrics
    description: >
      One row per run, slice and metric, from 0 to 1. Accuracy is twice the right words over gold plus
      predicted words, which is plain accuracy where both have the same words.
    data_tests: [equals_the_stored_scores]

unit_tests:
  - name: a_word_split_in_two_is_one_miss_and_two_false_tags
    model: pos_statistics
    given:
      - input: source('lake', 'pos')
        format: sql
        rows: |
          select 'r' as run_id, 0 as example_index, map {}::map(varchar, varchar) as label_map,
            ['DET', 'NOUN'] as gold, ['DET', null, 'NOUN', 'NOUN'] as prediction
    expect:
      format: csv
      rows: |
        statistic,class,value
        tp,DET,1
        fn,NOUN,1
        fp,NOUN,2
        predicted_words,,3
