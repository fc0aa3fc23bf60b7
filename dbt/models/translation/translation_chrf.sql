{{ config(materialized='ephemeral') }}

{% set keys = 'run_id, example_index, reference_index, chrf, chrfpp' %}

with text_pairs as (
    select
        run_id,
        example_index,
        chrf,
        chrfpp,
        unnest(range(1, len(texts))) as reference_index,
        unnest(list_transform(texts[2:], lambda line: [texts[1], line])) as pair
    from {{ ref('translation_segments') }}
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
    select *, letters[1] as predicted, letters[2] as reference, [len(predicted), len(reference)] as sizes
    from tokenized
),

letter_matches as (
    {{ ngram_matches('letter_pairs', keys ~ ', words, sizes', [1, 2, 3, 4, 5, 6]) }}
),

word_pairs as (
    select
        {{ keys }},
        words[1] as predicted,
        words[2] as reference,
        [len(predicted), len(reference)] as word_sizes,
        {{ chrf_counts('sizes', 6) }} as letter_counts
    from letter_matches
),

word_matches as (
    {{ ngram_matches('word_pairs', keys ~ ', letter_counts, word_sizes', [1, 2]) }}
),

variants as (
    select
        run_id,
        example_index,
        reference_index,
        unnest(list_where(
            [
                { 'variant': 'chrf', 'orders': letter_counts },
                { 'variant': 'chrfpp', 'orders': letter_counts || {{ chrf_counts('word_sizes', 2) }} }
            ],
            [chrf, chrfpp]
        ), max_depth := 2)
    from word_matches
),

-- Each variant takes the reference that scores best on the segment, and the first of those that tie.
chosen as (
    select
        run_id,
        example_index,
        variant,
        flatten(arg_max(orders, [{{ chrf_score('orders') }}, -reference_index])) as counts
    from variants
    group by run_id, example_index, variant
)

select
    run_id,
    example_index,
    variant || unnest(list_slice({{ ['_segments'] + chrf_statistics('', 8).split() }}, 1, len(counts) + 1)) as statistic,
    unnest(list_prepend(1, counts)) as value
from chosen
