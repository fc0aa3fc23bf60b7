with examples as not materialized (
    select * from {{ source('lake', 'pos') }}
),

words as (
    select
        run_id,
        example_index,
        label_map,
        unnest(gold) as gold_class,
        unnest(prediction) as tag
    from examples
),

pairs as not materialized (
    select
        run_id,
        example_index,
        gold_class,
        {{ mapped_label('tag') }} as predicted_class
    from words
),

counts as (
    select
        run_id,
        example_index,
        {{ predicted_word_count('prediction', 'gold') }} as predicted_words
    from examples
)

select * from ({{ label_statistics('pairs') }})
union all
{{ statistic_rows('counts', ['predicted_words']) }}
