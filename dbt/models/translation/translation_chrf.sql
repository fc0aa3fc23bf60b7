{{ config(materialized='ephemeral') }}

{# sqlfluff cannot parse a lambda of two parameters, hence each noqa. #}

{% set keys = 'run_id, example_index, reference_index, chrf, chrfpp' %}

with text_pairs as (
    select
        run_id,
        example_index,
        chrf,
        chrfpp,
        unnest(range(1, len(texts))) as reference_index,
        unnest(list_transform(texts[2:], lambda line: [texts[1], line])) as pair
    from ({{ translation_texts(source('lake', 'translation')) }})
    where chrf or chrfpp
),

tokenized as (
    select
        {{ keys }},
        list_transform(pair, lambda line: {{ characters('line') }}) as letters,
        list_transform(pair, lambda line: case when chrfpp then {{ chrf_words('line') }} else [] end) as words
    from text_pairs
),

letter_pairs as (
    select
        *,
        letters[1] as predicted,
        letters[2] as reference,
        [len(predicted), len(reference)] as sizes
    from tokenized
),

letter_matches as (
    {{ ngram_matches('letter_pairs', keys ~ ', words, sizes', [1, 2, 3, 4, 5, 6]) }} -- noqa: PRS
),

word_pairs as (
    select
        {{ keys }},
        words[1] as predicted,
        words[2] as reference,
        [len(predicted), len(reference)] as word_sizes,
        {{ chrf_counts('sizes', 6) }} as letter_counts -- noqa: PRS
    from letter_matches
),

word_matches as (
    {{ ngram_matches('word_pairs', keys ~ ', letter_counts, word_sizes', [1, 2]) }} -- noqa: PRS
),

variants as (
    select
        run_id,
        example_index,
        reference_index,
        unnest(list_where(['chrf', 'chrf++'], [chrf, chrfpp])) as variant,
        letter_counts || {{ chrf_counts('word_sizes', 2) }} as all_counts, -- noqa: PRS
        letter_counts
    from word_matches
),

candidates as (
    select
        *,
        case when variant = 'chrf' then letter_counts else all_counts end as orders
    from variants
),

-- Each variant takes the reference that scores best on the segment, and the first of those that tie.
chosen as (
    select
        run_id,
        example_index,
        variant,
        arg_max(orders, [{{ chrf_score('orders') }}, -reference_index]) as orders
    from candidates
    group by run_id, example_index, variant
),

by_order as (
    select
        run_id,
        example_index,
        variant || ' ' || generate_subscripts(orders, 1) as class,
        unnest(orders) as counts
    from chosen
)

select
    run_id,
    example_index,
    class,
    unnest(['chrf_matches', 'chrf_predicted', 'chrf_reference']) as statistic,
    unnest(counts) as value
from by_order
