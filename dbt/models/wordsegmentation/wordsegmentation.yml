sources:
  - name: lake
    tables:
      - name: wordsegmentation
        description: >
          One row per run and gold sentence, with lists of words, and for CoNLL-U of sentences and predicted tokens.
          Offsets are half-open and count code points other than spaces. `part` numbers the words inside
          a multiword token, and is 0 elsewhere.

models:
  - name: wordsegmentation_statistics
    description: >
      One row per run, sentence and statistic: words that match at both ends (tp), and those only predicted
      (fp) or only in the gold (fn). CoNLL-U adds the same for tokens and sentences.
  - name: wordsegmentation_sums
    description: One row per run, slice and statistic, summed over sentences.
  - name: wordsegmentation_metrics
    description: One row per run, slice and metric. Precision, recall and F1 are micro averages, from 0 to 1.
    data_tests: [equals_the_stored_scores]

unit_tests:
  - name: a_word_must_match_at_both_ends
    description: The gold is ab|c|d and the prediction is ab|cd.
    model: wordsegmentation_statistics
    given:
      - input: source('lake', 'wordsegmentation')
        format: sql
        rows: |
          select 'r' as run_id, 0 as example_index,
            {'words': [ab, c, d], 'tokens': absent, 'sentences': absent} as gold,
            {'words': [ab, cd], 'tokens': absent, 'sentences': absent} as prediction
          from (
            select
              {'start': 0, 'end': 2, 'part': 0} as ab, {'start': 2, 'end': 4, 'part': 0} as cd,
              {'start': 2, 'end': 3, 'part': 0} as c, {'start': 3, 'end': 4, 'part': 0} as d,
              null::struct(start int, "end" int, part int)[] as absent
          )
    expect:
      format: csv
      rows: |
        statistic,value
        tp,1
        fp,1
        fn,2
