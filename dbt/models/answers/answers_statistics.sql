{% set kept = 'run_id, example_index, rule, is_answered, has_answer, is_equal, word_count' %}

with examples as (
    select * from {{ source('lake', 'answers') }}
),

-- The prediction comes first and the gold answers follow, so that one expression normalises them all.
normalized as (
    select
        *,
        list_transform(
            [coalesce(prediction, '')] || list_distinct(gold), lambda text: {{ answer_words('text') }}
        ) as word_lists
    from examples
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
        unnest(if(len(accepted) = 0, [[]], accepted)) as reference
    from questions
),

measured as (
    select
        *,
        predicted = reference as is_equal,
        len(predicted) + len(reference) as word_count
    from pairs
),

word_overlaps as (
    {{ ngram_matches('measured', kept, [1]) }} -- noqa: PRS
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
                else 2 * matches_1 / greatest(word_count, 1)
            end
        ) as f1
    from word_overlaps
    group by run_id, example_index, has_answer
)

select
    run_id,
    example_index,
    null::varchar as class,
    unnest(['exact_match', 'f1', 'answerable', 'answerable_exact_match', 'answerable_f1']) as statistic,
    unnest([exact_match, f1, has_answer::int, has_answer::int * exact_match, has_answer::int * f1]) as value
from best_answers
