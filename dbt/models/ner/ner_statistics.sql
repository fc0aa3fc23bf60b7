{% set examples = source('lake', 'ner') %}

with entities as (
    select * from ({{ entity_rows(examples) }}) -- noqa: PRS
    union all
    select * from ({{ strict_entity_rows(examples) }}) -- noqa: PRS
    union all
    select * from ({{ seqeval_entity_rows(examples) }})
),

matches as (
    {{ keyed_matches('entities', 'first, last, type') }}
),

tokens as (
    select
        run_id,
        example_index,
        unnest(['tokens', 'correct_tokens']) as statistic,
        unnest([len(gold), {{ equal_item_count('gold', 'prediction') }}]) as value -- noqa: PRS
    from {{ examples }}
)

{{ class_match_statistic_rows('matches', 'type') }}
union all
select
    run_id,
    example_index,
    null as class,
    statistic,
    value
from tokens
union all
select * from ({{ invented_statistic_rows(examples, ['fp'], is_tagged=true) }})  -- noqa: PRS
