{% set kept = 'run_id, example_index, rule, is_answered, has_answer, is_equal, word_count' %}

with examples as (
    select * from {{ source('lake', 'answers') }}
),

-- The prediction comes first and the gold answers follow, so that one expression normalises them all.
listed as (
    select
        *,
        [coalesce(prediction, '')] || list_distinct(gold) as given_texts
    from examples
),

-- In a script without spaces, characters are the words, and Unicode's punctuation goes as ASCII's does.
spaced as (
    select
        *,
        if(
            unspaced = 'characters',
            list_transform(
                given_texts, lambda text: {{ spaced_characters("regexp_replace(text, '\\pP', '', 'g')") }}
            ),
            given_texts
        ) as texts
    from listed
),

normalized as (
    select
        *,
        list_transform(texts, lambda text: {{ answer_words('text') }}) as word_lists
    from spaced
),

-- A gold answer that is only an article is compared as it stands, so the prediction keeps its articles too.
with_articles as (
    select
        *,
        if(
            articles = 'kept' and list_contains(word_lists[2:], []),
            list_transform(texts, lambda text: {{ all_answer_words('text') }}),
            null
        ) as whole_lists
    from normalized
),

-- Version 2.0 drops the gold answers that normalise to nothing. Each of the others is known by its place.
questions as (
    select
        run_id,
        example_index,
        rule,
        word_lists,
        whole_lists,
        prediction is not null as is_answered,
        len(list_filter(gold, lambda text: text != '')) > 0 as has_answer,
        list_filter(
            range(2, len(word_lists) + 1),
            lambda place: rule = 'v1.1' or len(word_lists[place]) > 0 or len(whole_lists[place]) > 0
        ) as accepted
    from with_articles
),

candidates as (
    select
        * exclude (accepted),
        unnest(if(len(accepted) = 0, [null], accepted)) as place
    from questions
),

pairs as (
    select
        * exclude (word_lists, whole_lists),
        coalesce(len(word_lists[place]) = 0 and whole_lists is not null, false) as is_article,
        if(is_article, whole_lists[1], word_lists[1]) as predicted,
        coalesce(if(is_article, whole_lists[place], word_lists[place]), []) as reference
    from candidates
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
