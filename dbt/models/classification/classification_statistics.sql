with pairs as (
    select
        run_id,
        example_index,
        gold_class,
        predicted_class
    from {{ source('lake', 'classification') }}
)

{{ label_statistics('pairs', one_per_example=true) }}
