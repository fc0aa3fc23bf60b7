with totals as (
    {{ totals(ref('ner_sums'), ['tp', 'fp', 'fn', 'tokens', 'correct_tokens']) }}
)

{{ match_metric_rows('totals') }}
union all
{{ metric_rows(
    'totals', scores={'token_accuracy': share('correct_tokens', 'tokens')}, counts={'tokens': 'tokens'}
) }}
union all
-- Over entities, what a classifier calls accuracy is only recall again.
select * from {{ label_metrics(ref('ner_sums')) }}
where metric != 'accuracy'
