sources:
  - name: lake
    tables:
      - name: translation
        description: One row per run and segment, with its references and its predicted translation.

models:
  - name: translation_bleu
    description: >
      One row per run, segment and statistic: the prediction's 1- to 4-grams, how many of them match (clipped
      to the most that any one reference has), and the length of the reference closest to the prediction's.
  - name: translation_chrf
    description: >
      One row per run, segment, class and statistic: matching, predicted and reference n-grams against the
      segment's best reference. The class is a variant that was asked for and an order, such as `chrf++ 7`.
      Orders 1 to 6 are characters, and 7 and 8 are words.
  - name: translation_statistics
    description: One row per run, segment and statistic of BLEU and chrF.
  - name: translation_sums
    description: One row per run, slice and statistic, summed over segments.
  - name: translation_metrics
    description: One row per run, slice and metric. Corpus BLEU, its parts, chrF and chrF++ run from 0 to 1.
    data_tests: [equals_the_stored_scores]

unit_tests:
  - name: matches_are_clipped_to_the_best_reference
    description: No reference has `a` more than twice. The lengths 3 and 5 are equally close, so 3 is taken.
    model: translation_bleu
    given:
      - input: source('lake', 'translation')
        format: sql
        rows: |
          select 'r' as run_id, 0 as example_index, '13a' as tokenize, false as lowercase,
            'a a a a' as prediction, ['a b c d e', 'a a.'] as gold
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

  - name: an_order_without_a_match_is_smoothed
    description: The precisions 1, 1/2, (1/2)/4 and (1/4)/4 have the geometric mean 1/4.
    model: translation_metrics
    given:
      - input: ref('translation_sums')
        format: sql
        rows: |
          select 'r' as run_id, 'all' as slice_by, 'all' as slice, null::varchar as class, statistic,
            total::hugeint << 60 as fixed_point_total
          from (values
            ('examples', 4), ('reference_tokens', 4), ('matches_1', 4), ('matches_2', 2),
            ('predicted_1', 4), ('predicted_2', 4), ('predicted_3', 4), ('predicted_4', 4)
          ) as sums (statistic, total)
    expect:
      format: csv
      rows: |
        metric,value
        bleu,0.25
        brevity_penalty,1
        precision_1,1
        precision_2,0.5
        precision_3,0
        precision_4,0
        support,4
        predicted_tokens,4
        reference_tokens,4
