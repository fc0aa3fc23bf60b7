{% set sums = ref('binary_sums') %}

with totals as (
    {{ totals(sums, ['positives', 'negatives', 'tp', 'fp', 'fn', 'tn', 'brier', 'log_loss']) }}
),

ranked as (
    {{ ranked_figures(
        sums, ['auroc', 'average_precision', 'threshold', 'recall_at_precision', 'precision_at_recall']
    ) }}
),

wanted as (
    select
        {{ grain() }},
        statistic as wanted,
        samples[2] as fixed_threshold
    from ({{ sampled_sums(sums) }})
    where statistic in ('wanted_precision', 'wanted_recall')
),

bins as (
    select
        *,
        positives as bin_right,
        negatives as bin_wrong
    from ({{ class_totals(sums, ['positives', 'negatives', 'bin_confidence']) }})
),

calibration as (
    {{ calibration_of('bins') }}
),

figures as materialized (
    {{ joined_by_grain('totals', ['ranked', 'wanted', 'calibration']) }}
)

{{ metric_rows(
    'figures', scores=roc_scores('positives', 'examples'), counts={'support': 'examples', 'positives': 'positives'}
) }}
union all
{{ metric_rows(
    'figures',
    errors={
        'log_loss': ratio('log_loss', 'examples'),
        'brier': share('brier', 'examples'),
        'ece': {'value': 'ece', 'noise': 'calibrated_ece'}
    },
    where='scored > 0 or brier > 0'
) }}
union all
{{ metric_rows(
    'figures',
    scores={
        'accuracy': proportion('tp + tn', 'examples'),
        'precision': proportion('tp', 'tp + fp'),
        'recall': proportion('tp', 'positives'),
        'specificity': proportion('tn', 'negatives'),
        'f1': share('tp', 'tp + (fp + fn) / 2')
    },
    counts={'tp': 'tp', 'fp': 'fp', 'fn': 'fn', 'tn': 'tn'},
    where='tp + fp + fn + tn > 0'
) }}
union all
-- Beside the `threshold` that was found, say which one the figures above are at.
{{ metric_rows(
    'figures', counts={'fixed_threshold': 'fixed_threshold'}, where='fixed_threshold is not null'
) }}
{% for metric, wanted in [('recall_at_precision', 'precision'), ('precision_at_recall', 'recall')] %}
    union all
    {{ metric_rows(
        'figures',
        scores={metric: metric},
        counts={'threshold': 'threshold'},
        where="wanted = 'wanted_" ~ wanted ~ "'"
    ) }}
{% endfor %}
