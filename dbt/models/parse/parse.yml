sources:
  - name: lake
    tables:
      - name: parse
        description: >
          One row per run and PDF, with its unit tests, the parser's text for each page and repeat, and the
          observations of each test in each of those texts.

models:
  - name: parse_attempts
    description: One row per run, test and repeat, with the reason why the official scorer fails it, if it does.
  - name: parse_tests
    description: One row per run and test. It passes when more than half of its repeats do.
  - name: parse_statistics
    description: >
      One row per run, PDF, class and statistic. The class is a split for `split_*`, a test type for
      `type_*`, and the id of one test for `test_*`.
  - name: parse_sums
    description: One row per run, slice, class and statistic, summed over PDFs.
  - name: parse_metrics
    description: One row per run, slice and metric. A pass rate is the mean of the splits' rates, from 0 to 1.
    data_tests: [equals_the_stored_scores]

unit_tests:
  - name: a_test_needs_an_output_and_a_majority
    description: With no output even an `absent` test fails, and so does one that passes one repeat of two.
    model: parse_tests
    given:
      - input: source('lake', 'parse')
        format: sql
        rows: |
          select 'r' as run_id, 0 as example_index, 'rendered' as math, 'fail' as short_output,
            null::varchar as failure,
            [{'id': id, 'split': 's', 'type': 'absent'} for id in ['lost', 'tied', 'met']] as gold
      - input: ref('parse_attempts')
        format: sql
        rows: |
          select 'r' as run_id, 0 as example_index, false as is_too_short, *
          from (values (2, 1, null), (2, 2, 'text_found'), (3, 1, null))
            as attempts (test_number, output_number, official_reason)
    expect:
      format: sql
      rows: |
        select 'r' as run_id, 0 as example_index, test_id, 's' as split, 'absent' as type, repeats,
          repeats_passed, repeats = 0 as without_output, false as unsupported, passed,
          passed as official_passed, not passed as failed, reason
        from (values ('lost', 0, 0, false, 'no_output'), ('tied', 2, 1, false, 'text_found'), ('met', 1, 1, true, null))
          as tests (test_id, repeats, repeats_passed, passed, reason)
