with examples as not materialized (
    select
        run_id,
        example_index,
        gold,
        details,
        label_map,
        {{ relabelled('prediction', 'type') }} as prediction
    from {{ source('lake', 'entity_extraction') }}
),

untyped as (
    select
        run_id,
        example_index,
        list_transform(gold, lambda span: hash(span.start, span."end")) as reference,
        list_transform(coalesce(prediction, []), lambda span: hash(span.start, span."end")) as predicted,
        len(reference) as gold_count,
        len(predicted) as predicted_count
    from examples
),

matched as (
    {{ ngram_matches('untyped', 'run_id, example_index, gold_count, predicted_count', [1]) }}  -- noqa: PRS
)

select
    run_id,
    example_index,
    null::varchar as class,
    unnest(['exact_tp', 'exact_fp', 'exact_fn']) as statistic,
    unnest([matches_1, predicted_count - matches_1, gold_count - matches_1]::double[]) as value
from matched
union all
select * from ({{ listed_match_statistic_rows('examples', 'type', 'exact_type_') }})  -- noqa: PRS
union all
select * from ({{ invented_statistic_rows('examples', ['exact_fp'], by_class=false) }})  -- noqa: PRS
union all
select * from ({{ invented_statistic_rows('examples', ['exact_type_fp']) }})  -- noqa: PRS
