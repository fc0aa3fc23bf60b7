{% set units = {'words': '', 'tokens': 'tokens_', 'sentences': 'sentences_'} %}

with examples as not materialized (
    select * from {{ source('lake', 'wordsegmentation') }}
),

{% for unit, prefix in units.items() %}
    {{ unit }} as (
        select
            run_id,
            example_index,
            len(list_intersect(gold_keys, predicted_keys)) as {{ prefix }}tp,
            len(predicted_keys) - {{ prefix }}tp as {{ prefix }}fp,
            len(gold_keys) - {{ prefix }}tp as {{ prefix }}fn
        from (
            select
                run_id,
                example_index,
                {{ segment_keys('gold.' ~ unit) }} as gold_keys,
                coalesce({{ segment_keys('prediction.' ~ unit) }}, []) as predicted_keys
            from examples
            -- Only CoNLL-U tells tokens from words, and only a CoNLL-U system finds the sentences itself.
            where {{ 'prediction' if unit == 'sentences' else 'gold' }}.{{ unit }} is not null
        )
    ){{ ',' if not loop.last }}
{% endfor %}

{% for unit, prefix in units.items() %}
    {{ statistic_rows(unit, [prefix ~ 'tp', prefix ~ 'fp', prefix ~ 'fn']) }}
    {{ 'union all' if not loop.last }}
{% endfor %}
