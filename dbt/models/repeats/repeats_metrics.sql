{% set metrics = {'pass@': 'any_right', 'pass^': 'all_right', 'majority@': 'majority_right'} %}

with totals as (
    {{ class_totals(ref('repeats_sums'), ['repeated', 'any_right', 'all_right', 'majority_right']) }}
)

{% for name, statistic in metrics.items() %}
    select
        {{ grain() }},
        repeated::bigint as n,
        '{{ name }}' || split_part(class, '=', 2) as metric,
        'score' as kind,
        {{ statistic }} / repeated as value,
        repeated as denominator
    from totals
    where repeated > 0
    {{ 'union all' if not loop.last }}
{% endfor %}
