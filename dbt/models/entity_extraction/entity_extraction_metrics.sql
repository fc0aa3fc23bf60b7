{% set type_counts = ['exact_type_tp', 'exact_type_fp', 'exact_type_fn'] %}

with totals as (
    {{ totals(ref('entity_extraction_sums'), ['exact_tp', 'exact_fp', 'exact_fn'] + type_counts) }}
),

types as (
    {{ class_totals(ref('entity_extraction_sums'), type_counts) }}
)

{{ metric_rows('totals', counts={'support': 'exact_tp + exact_fn'}) }}
union all
{{ match_metric_rows('totals', 'exact_') }}
union all
{{ match_metric_rows('totals', 'exact_type_') }}
union all
{{ class_match_metric_rows('types', 'exact_type_') }}
