with examples as not materialized (
    select
        run_id,
        example_index,
        mode,
        scheme,
        gold,
        {{ renamed_tags('prediction') }} as predicted
    from {{ source('lake', 'ner') }}
),

sequences as not materialized (
    select
        run_id,
        example_index,
        mode,
        scheme,
        true as is_gold,
        gold as tags
    from examples
    union all
    select
        run_id,
        example_index,
        mode,
        scheme,
        false as is_gold,
        predicted as tags
    from examples
),

entities as (
    select * from ({{ entity_rows("(select * from sequences where mode != 'seqeval')") }})
    union all
    select * from ({{ seqeval_entity_rows("(select * from sequences where mode = 'seqeval')") }})
),

matches as (
    {{ keyed_matches('entities', 'first, last, type') }}
),

tokens as (
    select
        run_id,
        example_index,
        len(gold) as tokens,
        {{ equal_item_count('gold', 'predicted') }} as correct_tokens
    from examples
)

{{ class_match_statistic_rows('matches', 'type') }}
union all
{{ statistic_rows('tokens', ['tokens', 'correct_tokens']) }}
