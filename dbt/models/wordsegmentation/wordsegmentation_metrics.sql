with totals as (
    {{ totals(ref('wordsegmentation_sums'), [
        'tp', 'fp', 'fn', 'tokens_tp', 'tokens_fp', 'tokens_fn', 'sentences_tp', 'sentences_fp', 'sentences_fn'
    ]) }}
),

segments as (
    select
        *,
        'segment' as class
    from totals
)

{{ metric_rows('totals', counts={'support': 'tp + fn'}) }}
union all
{{ match_metric_rows('totals') }}
{% for prefix in ['tokens_', 'sentences_'] %}
    union all
    {{ match_metric_rows('(select * from totals where ' ~ prefix ~ 'tp + ' ~ prefix ~ 'fn > 0)', prefix) }}
{% endfor %}
union all
{{ class_match_metric_rows('segments') }}
