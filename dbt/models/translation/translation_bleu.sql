{{ config(materialized='ephemeral') }}

with tokenized as (
    select
        run_id,
        example_index,
        list_transform(texts, lambda line: {{ bleu_tokens('line', 'tokenize') }}) as token_lists
    from ({{ translation_texts(source('lake', 'translation')) }})
),

pairs as (
    select
        run_id,
        example_index,
        token_lists[1] as predicted,
        token_lists[2:] as reference,
        len(predicted) as predicted_tokens,
        -- The closest in length. The quarter token favours the shorter on a tie.
        list_reduce(
            list_transform(reference, lambda tokens: len(tokens)),
            lambda best, size: case
                when abs(size - predicted_tokens + 0.25) < abs(best - predicted_tokens + 0.25) then size else best
            end
        ) as reference_tokens
    from tokenized
),

matched as (
    {{ ngram_matches('pairs', 'run_id, example_index, predicted_tokens, reference_tokens', [1, 2, 3, 4], several=true) }}
)

select
    run_id,
    example_index,
    unnest([
        'reference_tokens'
        {%- for n in [1, 2, 3, 4] %}, 'matches_{{ n }}', 'predicted_{{ n }}'{% endfor %}
    ]) as statistic,
    unnest([
        reference_tokens
        {%- for n in [1, 2, 3, 4] %}, matches_{{ n }}, greatest(predicted_tokens - {{ n - 1 }}, 0){% endfor %}
    ]) as value
from matched
