with totals as (
    {{ totals(ref('disambiguation_sums'), ['tp', 'fp', 'fn']) }}
),

-- Each kind is scored as if the mentions of the other weren't there.
kinds as (
    select
        * exclude (fp_within_kind),
        fp_within_kind as fp
    from ({{ class_totals(ref('disambiguation_sums'), ['tp', 'fp_within_kind', 'fn']) }})
)

{{ metric_rows('totals', counts={'support': 'tp + fn'}) }}
union all
{{ match_metric_rows('totals') }}
union all
{{ class_match_metric_rows('kinds') }}
