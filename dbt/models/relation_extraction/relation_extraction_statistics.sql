with examples as (
    select * from {{ source('lake', 'relation_extraction') }}
),

relations as (
    select
        run_id,
        example_index,
        predicates,
        true as is_gold,
        unnest(gold, recursive := true)
    from examples
    union all
    select
        run_id,
        example_index,
        predicates,
        false as is_gold,
        unnest(
            list_transform(
                prediction,
                lambda each: struct_update(each, predicate := coalesce(label_map[each.predicate], each.predicate))
            ),
            recursive := true
        )
    from examples
),

declared as (
    select
        * exclude (predicates),
        list_contains(predicates, predicate) as is_own
    from relations
),

matches as (
    {{ keyed_matches('declared', 'head_start, head_end, predicate, tail_start, tail_end, is_own') }}
),

own_matches as (
    select * from matches
    where is_own
),

-- Only a run whose provider declares its predicates has a figure over them.
declaring as (
    select * from examples
    where len(predicates) > 0
)

{{ class_match_statistic_rows('matches', 'predicate') }}
union all
{{ match_statistic_rows('own_matches', 'declaring', 'own_') }}
union all
{{ statistic_rows('(select *, 1 as declares_predicates from declaring)', ['declares_predicates']) }}
