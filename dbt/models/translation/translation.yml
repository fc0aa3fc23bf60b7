sources:
  - name: lake
    schema: main
    tables:
      - name: translation
        description: One row per run and segment, with its references and its predicted translation.

models:
  - name: translation_segments
    description: One row per run and segment. `texts` holds the prediction and then each reference, cased as asked.
  - name: translation_bleu
    description: >
      One row per run, segment and statistic: the prediction's 1- to 4-grams, how many of them match (clipped
      to the most that any one reference has), and the length of the reference closest to the prediction's.
  - name: translation_chrf
    description: >
      One row per run, segment and statistic, for the variants asked for: matching, predicted and reference
      n-grams against the segment's best reference. Orders 1 to 6 are characters, and 7 and 8 are words.
  - name: translation_statistics
    description: One row per run, segment and statistic of BLEU and chrF.
  - name: translation_sums
    description: One row per run, slice and statistic, summed over segments.
  - name: translation_metrics
    description: One row per run, slice and metric. Corpus BLEU, its parts, chrF and chrF++ run from 0 to 1.

unit_tests:
  - name: matches_are_clipped_to_the_best_reference
    description: No reference has `a` more than twice. The lengths 3 and 5 are equally close, so 3 is taken.
    model: translation_bleu
    given:
      - input: ref('translation_segments')
        format: sql
        rows: |
          select 'r' as run_id, 0 as example_index, '13a' as tokenize, ['a a a a', 'a b c d e', 'a a.'] as texts
    expect:
      format: csv
      rows: |
        statistic,value
        reference_tokens,3
        matches_1,2
        predicted_1,4
        matches_2,1
        predicted_2,3
        matches_3,0
        predicted_3,2
        matches_4,0
        predicted_4,1
