with examples as not materialized (
    select
        run_id,
        example_index,
        predicates,
        gold,
        details,
        label_map,
        {{ relabelled('prediction', 'predicate') }} as prediction
    from {{ source('lake', 'relation_extraction') }}
),

-- Only a run whose provider declares its predicates has a figure over them.
own as not materialized (
    select
        run_id,
        example_index,
        list_filter(gold, lambda relation: list_contains(predicates, relation.predicate)) as gold,
        list_filter(prediction, lambda relation: list_contains(predicates, relation.predicate)) as prediction,
        details,
        label_map,
        1 as declares_predicates
    from examples
    where len(predicates) > 0
)

select * from ({{ listed_match_statistic_rows('examples', 'predicate') }})  -- noqa: PRS
union all
select * from ({{ listed_match_statistic_rows('own', 'predicate', 'own_') }})  -- noqa: PRS
union all
{{ statistic_rows('own', ['declares_predicates']) }}
union all
select * from ({{ invented_statistic_rows('examples', ['fp']) }})  -- noqa: PRS
union all
select * from ({{ invented_statistic_rows('own', ['own_fp']) }})  -- noqa: PRS
