with examples as (
    select * from {{ source('lake', 'imageclassification') }}
),

-- With `label_map`, several of the listed classes may be the gold's. The best of them counts.
gold_places as (
    select
        *,
        list_transform(  -- noqa: PRS
            listed_classes,
            lambda listed, place: case when listed = gold_class then listed_scores[place] end
        ) as gold_scores,
        list_max(gold_scores) as gold_score,
        list_position(gold_scores, gold_score) as gold_place
    from examples
),

-- Counting the classes ahead of the gold is much faster than sorting them. Among equal scores the first
-- listed is ahead, except that scikit-learn's top-k accuracy puts a vector's later places first.
pairs as (
    select
        run_id,
        example_index,
        gold_class,
        top_k,
        ranks_too_few,
        listed_classes[list_position(listed_scores, list_max(listed_scores))] as predicted_class,
        gold_score is not null and top_k > len(list_filter(  -- noqa: LT01
            listed_scores,  -- noqa: PRS
            lambda score, place: score > gold_score
            or (score = gold_score and place != gold_place and (place > gold_place) = is_vector)
        )) as top_k_hits
    from gold_places
)

{{ label_statistics('pairs', one_per_example=true) }}
union all
{{ statistic_rows('pairs', ['top_k_hits', 'top_k']) }}
union all
select * from ({{ statistic_rows('pairs', ['ranks_too_few']) }})
where value > 0
