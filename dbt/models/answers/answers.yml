sources:
  - name: lake
    tables:
      - name: answers
        description: One row per run and question, with its gold answers (none if it is unanswerable) and the prediction.

models:
  - name: answers_statistics
    description: >
      One row per run, question and statistic: exact match and word F1 against the best gold answer, from 0 to 1.
      `answerable` is 1 if the gold has an answer, and the statistics named after it are 0 elsewhere.
  - name: answers_sums
    description: One row per run, slice and statistic, summed over questions.
  - name: answers_metrics
    description: One row per run, slice and metric. Means over all, answerable and unanswerable questions, from 0 to 1.
    data_tests: [equals_the_stored_scores]

unit_tests:
  - name: only_an_empty_answer_is_right_for_an_unanswerable_question
    description: Question 0 says that there is no answer. Question 1 has no prediction at all.
    model: answers_statistics
    given:
      - input: source('lake', 'answers')
        format: sql
        rows: |
          select 'r' as run_id, 'v2.0' as rule, 'kept' as articles, 'characters' as unspaced,
            []::varchar[] as gold, *
          from (values (0, ''), (1, null)) as answered (example_index, prediction)
    expect:
      format: csv
      rows: |
        example_index,statistic,value
        0,exact_match,1
        0,f1,1
        0,answerable,0
        0,answerable_exact_match,0
        0,answerable_f1,0
        1,exact_match,0
        1,f1,0
        1,answerable,0
        1,answerable_exact_match,0
        1,answerable_f1,0
  - name: a_repeated_word_matches_once
    description: Without its article the prediction has three words, of which one is the gold's only word.
    model: answers_statistics
    given:
      - input: source('lake', 'answers')
        format: sql
        rows: |
          select 'r' as run_id, 0 as example_index, 'v2.0' as rule, 'kept' as articles, 'characters' as unspaced,
            ['a hound', 'Fox.'] as gold, 'the red fox fox' as prediction
    expect:
      format: csv
      rows: |
        statistic,value
        exact_match,0
        f1,0.5
        answerable,1
        answerable_exact_match,0
        answerable_f1,0.5
