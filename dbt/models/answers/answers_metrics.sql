with totals as (
    {{ totals(ref('answers_sums'), [
        'exact_match', 'f1', 'answerable', 'answerable_exact_match', 'answerable_f1'
    ]) }}
)

{# With no gold answer, an example's F1 is its exact match. #}
{% set unanswerable_score = proportion('exact_match - answerable_exact_match', 'examples - answerable') %}
{{ metric_rows(
    'totals',
    scores={
        'exact_match': proportion('exact_match', 'examples'),
        'f1': share('f1', 'examples'),
        'HasAns_exact': proportion('answerable_exact_match', 'answerable'),
        'HasAns_f1': share('answerable_f1', 'answerable'),
        'NoAns_exact': unanswerable_score,
        'NoAns_f1': unanswerable_score
    },
    counts={'support': 'examples', 'HasAns_total': 'answerable', 'NoAns_total': 'examples - answerable'}
) }}
