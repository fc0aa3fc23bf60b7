{{ config(materialized='ephemeral') }}

{# sqlfluff cannot parse a lambda of two parameters, hence each noqa. #}

{% set keys = 'run_id, example_index, predicted_tokens, reference_tokens' %}
{% set orders = [1, 2, 3, 4] %}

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
        list_reduce( -- noqa: PRS
            list_transform(reference, lambda tokens: len(tokens)),
            lambda best, size: case
                when abs(size - predicted_tokens + 0.25) < abs(best - predicted_tokens + 0.25) then size
                else best
            end
        ) as reference_tokens
    from tokenized
),

matched as (
    {{ ngram_matches('pairs', keys, orders, several=true) }} -- noqa: PRS
)

select
    run_id,
    example_index,
    unnest([
        {% for n in orders %}
            'matches_{{ n }}', 'predicted_{{ n }}',
        {% endfor %}
        'reference_tokens'
    ]) as statistic,
    unnest([
        {% for n in orders %}
            matches_{{ n }}, greatest(predicted_tokens - {{ n - 1 }}, 0),
        {% endfor %}
        reference_tokens
    ]) as value
from matched
