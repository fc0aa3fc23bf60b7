with examples as (
    select * from {{ source('lake', 'entity_extraction') }}
),

spans as (
    {{ span_rows('examples') }}
),

exact as (
    {{ keyed_matches('spans', 'start, "end"') }}
),

exact_with_type as (
    {{ keyed_matches('spans', 'start, "end", type') }}
)

{{ match_statistic_rows('exact', 'examples', 'exact_') }}
union all
{{ class_match_statistic_rows('exact_with_type', 'type', 'exact_type_') }}
