{% set untyped_fp = ['coverage_fp', 'exact_fp', 'exact_type_fp'] %}

with examples as (
    select * from {{ source('lake', 'redaction') }}
),

spans as (
    {{ span_rows('examples') }}
),

exact as (
    {{ keyed_matches('spans', 'start, "end"') }}
),

exact_with_type as (
    {{ keyed_matches('spans', 'start, "end", type') }}
),

-- The sweep is slow to plan, so one serves both. Spans of any type go under a null type.
both_ways as (
    select * from exact_with_type
    union all by name
    select * from exact
),

swept as (
    {{ coverage_matches('both_ways', within='run_id, example_index, type') }}  -- noqa: PRS
),

covered as (
    select * from swept
    where type is null
),

covered_within_type as (
    select * from swept
    where type is not null
)

{{ match_statistic_rows('covered', 'examples', 'coverage_') }}
union all
{{ match_statistic_rows('exact', 'examples', 'exact_') }}
union all
{{ match_statistic_rows('exact_with_type', 'examples', 'exact_type_') }}
union all
{{ class_match_statistic_rows('covered_within_type', 'type', 'type_coverage_') }}
union all
select * from ({{ invented_statistic_rows('examples', untyped_fp, by_class=false) }})  -- noqa: PRS
union all
select * from ({{ invented_statistic_rows('examples', ['type_coverage_fp']) }})  -- noqa: PRS
