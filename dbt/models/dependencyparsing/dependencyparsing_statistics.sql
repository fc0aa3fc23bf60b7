with examples as not materialized (
    select * from {{ source('lake', 'dependencyparsing') }}
),

words as (
    select
        run_id,
        example_index,
        subtypes,
        label_map,
        prediction is null as is_missing,
        unnest(gold) as gold_arc,
        unnest(prediction) as arc
    from examples
),

relations as (
    select
        run_id,
        example_index,
        is_missing,
        {{ mapped_label("arc['label']") }} as label,
        gold_arc['label'] as gold_label,
        {{ universal_relation('gold_label') }} as gold_relation,
        {{ universal_relation('label') }} as relation,
        coalesce(arc['head'] = gold_arc['head'], false) as is_attached,
        is_attached and if(subtypes, label = gold_label, relation = gold_relation) as is_right,
        gold_relation in {{ content_relations() }} as is_content
    from words
),

counts as (
    select
        run_id,
        example_index,
        count(gold_relation) as gold_words,
        count(*) filter (is_missing or relation is not null) as predicted_words,
        count(*) filter (is_attached) as uas_correct,
        count(*) filter (is_right) as las_correct,
        count(*) filter (is_content) as gold_content_words,
        count(*) filter (
            relation in {{ content_relations() }} or (is_missing and is_content)
        ) as predicted_content_words,
        count(*) filter (is_right and is_content) as clas_correct
    from relations
    group by run_id, example_index
)

{{ statistic_rows('counts', [
    'gold_words', 'predicted_words', 'uas_correct', 'las_correct',
    'gold_content_words', 'predicted_content_words', 'clas_correct'
]) }}
