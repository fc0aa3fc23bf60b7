with totals as (
    {{ totals(
        ref('relation_extraction_sums'), ['tp', 'fp', 'fn', 'own_tp', 'own_fp', 'own_fn', 'declares_predicates']
    ) }}
),

declaring as (
    select * from totals
    where declares_predicates > 0
),

predicates as (
    {{ class_totals(ref('relation_extraction_sums'), ['tp', 'fp', 'fn']) }}
)

{{ metric_rows('totals', counts={'support': 'tp + fn'}) }}
union all
{{ match_metric_rows('totals') }}
union all
{{ match_metric_rows('declaring', 'own_') }}
union all
{{ class_match_metric_rows('predicates') }}
