{% set type_counts = ['type_coverage_tp', 'type_coverage_fp', 'type_coverage_fn'] %}

with totals as (
    {{ totals(ref('redaction_sums'), [
        'coverage_tp', 'coverage_fp', 'coverage_fn',
        'exact_tp', 'exact_fp', 'exact_fn',
        'exact_type_tp', 'exact_type_fp', 'exact_type_fn'
    ] + type_counts) }}
),

types as (
    {{ class_totals(ref('redaction_sums'), type_counts) }}
)

{{ metric_rows('totals', counts={'support': 'coverage_tp + coverage_fn'}) }}
{% for criterion in ['coverage_', 'exact_', 'exact_type_', 'type_coverage_'] %}
    union all
    {{ match_metric_rows('totals', criterion) }}
{% endfor %}
union all
{{ class_match_metric_rows('types', 'type_coverage_') }}
