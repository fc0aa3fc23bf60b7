{% set outcomes = ['passed', 'official_passed', 'failed', 'unsupported', 'without_output'] %}

with outcomes as (
    select
        * replace (regexp_replace(statistic, '^(split|type)_', '') as statistic),
        split_part(statistic, '_', 1) as counted_by
    from {{ ref('parse_sums') }}
),

splits as (
    {{ class_totals("(select * from outcomes where counted_by = 'split')", outcomes) }}
),

types as (
    {{ class_totals("(select * from outcomes where counted_by = 'type')", outcomes) }}
),

-- A split and a type are sets of tests, not of PDFs: a PDF's automatic baseline is in a split of its own.
groups as (
    select * from splits
    where slice_by not in ('split', 'type')
    union all
    select * replace ('split' as slice_by, class as slice) from splits
    where slice_by = 'all'
    union all
    select * replace ('class' as slice_by, class as slice) from types
    where slice_by = 'all'
    union all
    select * replace (class as slice) from types
    where slice_by = 'type'
),

-- A group with nothing but unsupported tests has no rate, and stays out of the mean.
rates as (
    select
        {{ grain() }},
        {% for outcome in outcomes %}
            sum(groups.{{ outcome }}) as {{ outcome }},
        {% endfor %}
        avg({{ ratio('groups.passed', 'groups.passed + groups.failed') }} order by class) as pass_rate,
        avg({{ ratio('groups.official_passed', 'groups.passed + groups.failed') }} order by class)
            as official_pass_rate
    from groups
    group by {{ grain() }}
)

{{ metric_rows(
    'rates',
    scores={'pass_rate': 'pass_rate', 'official_pass_rate': 'official_pass_rate'},
    counts={
        'passed': 'passed',
        'official_passed': 'official_passed',
        'failed': 'failed',
        'unsupported': 'unsupported',
        'failed_without_output': 'without_output',
        'support': 'passed + failed + unsupported'
    },
    n='(passed + failed + unsupported)'
) }}
