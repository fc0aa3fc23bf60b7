{% set keys = 'run_id, example_index, answer_number' %}

with examples as (
    select * from {{ source('lake', 'answers') }}
),

-- The prediction comes first and the gold answers follow, so that one expression normalises them all.
lowered as (
    select
        *,
        list_transform(
            [coalesce(prediction, '')] || list_distinct(gold), lambda text: {{ python_lower('text') }}
        ) as texts
    from examples
),

normalized as (
    select
        *,
        list_transform(texts, lambda text: {{ answer_words('text') }}) as word_lists
    from lowered
),

-- Version 2.0 drops the gold answers that normalise to nothing.
questions as (
    select
        run_id,
        example_index,
        rule,
        prediction is not null as is_answered,
        len(list_filter(gold, lambda text: text != '')) > 0 as has_answer,
        word_lists[1] as predicted,
        list_filter(word_lists[2:], lambda words: rule = 'v1.1' or len(words) > 0) as accepted
    from normalized
),

pairs as (
    select
        * exclude (accepted),
        generate_subscripts(if(len(accepted) = 0, [[]], accepted), 1) as answer_number,
        unnest(if(len(accepted) = 0, [[]], accepted)) as reference
    from questions
),

word_overlaps as (
    {{ ngram_matches('pairs', keys, [1]) }}
),

compared as (
    select
        pairs.*,
        pairs.predicted = pairs.reference as is_equal,
        word_overlaps.matches_1 / greatest(len(pairs.predicted), 1) as precision,
        word_overlaps.matches_1 / greatest(len(pairs.reference), 1) as recall
    from pairs
    inner join word_overlaps using ({{ keys }})
),

-- Silence is not "no answer": a missing prediction scores 0 on an unanswerable question too.
best_answers as (
    select
        run_id,
        example_index,
        has_answer,
        max(is_answered and is_equal)::double as exact_match,
        max(
            case
                when not is_answered then 0
                when is_equal and rule = 'v2.0' then 1
                else {{ harmonic_mean('precision', 'recall') }}
            end
        ) as f1
    from compared
    group by run_id, example_index, has_answer
)

select
    run_id,
    example_index,
    null::varchar as class,
    unnest(['exact_match', 'f1', 'answerable', 'answerable_exact_match', 'answerable_f1']) as statistic,
    unnest([exact_match, f1, has_answer::int, has_answer::int * exact_match, has_answer::int * f1]) as value
from best_answers
