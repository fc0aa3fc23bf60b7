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
grouped as (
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
rated as (
    select
        *,
        {{ ratio('passed', 'passed + failed') }} as rate,
        {{ ratio('official_passed', 'passed + failed') }} as official_rate
    from grouped
),

rates as (
    select
        {{ grain() }},
        {% for outcome in outcomes %}
            sum({{ outcome }}) as {{ outcome }},
        {% endfor %}
        avg(rate order by class) as pass_rate,
        avg(official_rate order by class) as official_pass_rate
    from rated
    group by {{ grain() }}
)

{{ metric_rows(
    'rates',
    scores={
        'pass_rate': {'value': 'pass_rate', 'denominator': 'passed + failed'},
        'official_pass_rate': {'value': 'official_pass_rate', 'denominator': 'passed + failed'}
    },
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
