sources:
  - name: lake
    tables:
      - name: edits
        description: >
          One row per run and recording, with its gold and predicted transcripts. `levenshtein` is quadratic,
          so long rows come with `word_distance` and `char_distance` observed. With the option `breakdown`,
          `alignment` has a letter for each word that is replaced, deleted or inserted.

models:
  - name: edits_statistics
    description: >
      One row per run, recording and statistic: the reference's words and the fewest word edits that turn it
      into the prediction. On request, the same in characters, and the word edits by kind.
  - name: edits_sums
    description: One row per run, slice and statistic, summed over recordings.
  - name: edits_metrics
    description: >
      One row per run, slice and metric. WER and CER are all edits over the size of all references.
      0 is perfect, and insertions can take them past 1.
    data_tests: [equals_the_stored_scores]

unit_tests:
  - name: a_missing_transcript_deletes_every_word
    model: edits_statistics
    given:
      - input: source('lake', 'edits')
        format: sql
        rows: |
          select 'r' as run_id, *, false as lowercase, true as normalize, false as cer, false as breakdown,
            'characters' as unspaced,
            null::bigint as word_distance, null::bigint as char_distance, null::varchar as alignment
          from (values (0, 'Hi there, you.', 'hi  their you'), (1, 'a b', null), (2, '', 'x'))
            as examples (example_index, gold, prediction)
    expect:
      format: csv
      rows: |
        example_index,statistic,value
        0,reference_words,3
        0,word_edits,1
        1,reference_words,2
        1,word_edits,2
        2,reference_words,0
        2,word_edits,1
