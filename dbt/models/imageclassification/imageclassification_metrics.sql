with totals as (
    {{ totals(ref('imageclassification_sums'), ['top_k_hits', 'top_k', 'ranks_too_few']) }}
),

-- Every example states the same k, so its mean recovers the number for the metric's name.
-- Predictions that rank fewer classes than k don't show what the model would have put next.
top_k_accuracy as (
    select
        {{ grain() }},
        examples::bigint as n,
        'top' || (top_k / examples)::bigint || 'Accuracy' as metric,
        'score' as kind,
        if(ranks_too_few = 0, top_k_hits / examples, null) as value,
        examples as denominator,
        true as is_proportion
    from totals
    where examples > 0
)

select * from top_k_accuracy
union all by name
{{ label_metrics(ref('imageclassification_sums'), one_per_example=true) }}
