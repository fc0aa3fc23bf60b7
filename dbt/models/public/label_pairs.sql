{% set spans = '[{"start": "bigint", "end": "bigint", "type": "varchar"}]' %}

with outcomes as materialized (
    select
        outcomes.run_id,
        outcomes.example_index,
        outcomes.gold,
        outcomes.prediction,
        runs.scorer
    from {{ ref('outcomes') }} as outcomes
    inner join {{ source('lake', 'runs') }} as runs on outcomes.run_id = runs.run_id
    where
        runs.scorer in {{ one_label_scorers() }}
        or runs.scorer in ('pos', 'ner', 'redaction', 'entity_extraction')
),

tags as (
    select
        run_id,
        example_index,
        scorer,
        unnest(try_cast(try_cast(gold as json) as varchar[])) as gold_tag,
        unnest(try_cast(try_cast(prediction as json) as varchar[])) as predicted_tag
    from outcomes
    where scorer in ('pos', 'ner')
),

entity_types as (
    select
        run_id,
        example_index,
        nullif(regexp_replace(gold_tag, '^[A-Z][-_]', ''), 'O') as gold,
        nullif(regexp_replace(predicted_tag, '^[A-Z][-_]', ''), 'O') as predicted
    from tags
    where scorer = 'ner'
),

spans as (
    {% for side in ['gold', 'prediction'] %}
        select
            run_id,
            example_index,
            {{ side == 'gold' }} as is_gold,
            unnest(from_json({{ side }}, '{{ spans }}'), recursive := true)  -- noqa: AL03
        from outcomes
        where scorer in ('redaction', 'entity_extraction')
        {{ 'union all' if not loop.last }}
    {% endfor %}
),

-- Spans with the same ends pair off one to one, in the order of their types.
numbered_spans as (
    select
        * replace (coalesce(type, '') as type),
        row_number() over (partition by run_id, example_index, is_gold, start, "end" order by type) as twin
    from spans
)

select
    run_id,
    example_index,
    'examples' as unit,
    gold,
    prediction as predicted
from outcomes
where scorer in {{ one_label_scorers() }} and gold is not null
union all
select
    run_id,
    example_index,
    'tokens' as unit,
    gold_tag as gold,
    predicted_tag as predicted
from tags
where scorer = 'pos'
union all
select
    run_id,
    example_index,
    'tokens, by their entity''s type' as unit,
    gold,
    predicted
from entity_types
where coalesce(gold, predicted) is not null
union all
select
    run_id,
    example_index,
    'spans, paired where both ends are equal' as unit,
    any_value(type) filter (is_gold) as gold,
    any_value(type) filter (not is_gold) as predicted
from numbered_spans
group by run_id, example_index, start, "end", twin
