with totals as (
    {{ totals(ref('pos_sums'), ['tp', 'fn', 'predicted_words']) }}
)

{{ metric_rows(
    'totals',
    scores={
        'accuracy': word_f1_share('tp', 'tp + fn', 'predicted_words'),
        'precision': share('tp', 'predicted_words'),
        'recall': share('tp', 'tp + fn')
    },
    counts={'correct': 'tp', 'predicted_words': 'predicted_words'}
) }}
union all
-- That accuracy is over the gold's words alone, so a system could add words at no cost.
select * from {{ label_metrics(ref('pos_sums')) }}
where metric != 'accuracy'
