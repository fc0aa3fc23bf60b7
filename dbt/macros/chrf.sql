{#
    Each order's matching, predicted and reference n-grams, from the columns `matches_<n>` and the two `sizes`.
    An order of which the reference has no n-gram doesn't count against the prediction.
#}
{% macro chrf_counts(sizes, orders) -%}
    list_transform(
        [{% for n in range(1, orders + 1) %}matches_{{ n }}{{ ', ' if not loop.last }}{% endfor %}],
        lambda matches, n: [
            matches,
            case when {{ sizes }}[2] >= n then greatest({{ sizes }}[1] - n + 1, 0) else 0 end,
            greatest({{ sizes }}[2] - n + 1, 0)
        ]
    )
{%- endmacro %}

{#
    chrF, from 0 to 100, from a list of each order's three counts. The arithmetic keeps sacrebleu's order,
    so that references tie exactly where they do there.
#}
{% macro chrf_score(orders) -%}
    {%- call let('used', 'list_filter(' ~ orders ~ ', lambda counts: counts[2] > 0 and counts[3] > 0)') -%}
    {%- call let('p', 'list_sum(list_transform(used, lambda counts: counts[1] / counts[2])) / len(used)') -%}
    {%- call let('r', 'list_sum(list_transform(used, lambda counts: counts[1] / counts[3])) / len(used)') -%}
        case when p > 0 then 100 * (5 * p * r / (4 * p + r)) else 0 end
    {%- endcall -%}
    {%- endcall -%}
    {%- endcall -%}
{%- endmacro %}
