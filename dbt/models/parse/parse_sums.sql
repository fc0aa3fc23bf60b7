{# The verdicts of single tests are there to be looked up. No metric needs their sums. #}
{{ sum_by_slice(
    '(select * from ' ~ ref('parse_statistics') ~ " where not starts_with(statistic, 'test_'))",
    source('lake', 'parse')
) }}
