{# Adds `brevity_penalty` and `bleu` to a relation of n-gram counts: those of a slice, or of one segment. #}
{% macro with_bleu(totals) -%}
    with penalized as (
        select
            *,
            case
                when predicted_1 >= reference_tokens then 1
                when predicted_1 = 0 then 0
                else exp(1 - reference_tokens / predicted_1)
            end as brevity_penalty,
            -- An order without a match has none above it either. The j-th such order counts as 1 / 2^j matches.
            len(list_filter([matches_1, matches_2, matches_3, matches_4], lambda m: m > 0)) as matched_orders
        from {{ totals }}
    ),

    scored as (
        select
            *,
            case
                when matches_1 = 0 or predicted_4 = 0 then 0
                else brevity_penalty * exp((
                    {%- for n in [1, 2, 3, 4] %}
                        {{ '+' if n > 1 }} ln(
                            coalesce(nullif(matches_{{ n }}, 0), pow(0.5, {{ n }} - matched_orders))
                            / predicted_{{ n }}
                        )
                    {%- endfor %}
                ) / 4)
            end as bleu
        from penalized
    )

    select * from scored
{%- endmacro %}
