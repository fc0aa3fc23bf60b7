sources:
  - name: lake
    schema: main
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
