with examples as (
    select * from {{ source('lake', 'imageclassification') }}
),

-- The sort is stable, so classes with equal scores, or with none, stay in the order they are listed in.
ranked as (
    select
        run_id,
        example_index,
        gold_class,
        top_k,
        list_select(listed_classes, list_grade_up(listed_scores, 'desc', 'nulls last')[:top_k]) as best_classes
    from examples
),

pairs as (
    select
        run_id,
        example_index,
        gold_class,
        top_k,
        best_classes[1] as predicted_class,
        coalesce(list_contains(best_classes, gold_class), false) as top_k_hits
    from ranked
)

{{ label_statistics('pairs', one_per_example=true) }}
union all
{{ statistic_rows('pairs', ['top_k_hits', 'top_k']) }}
