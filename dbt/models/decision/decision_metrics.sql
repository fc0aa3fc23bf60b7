{% set inflated = "'Chance inflates an ECE, by more than resampling can show.'" %}

with sums as materialized (
    select
        {{ grain() }},
        class,
        statistic,
        fixed_point_total
    from {{ ref('decision_sums') }}
    where not starts_with(statistic, 'paraphrase_')
),

totals as (
    {{ totals('sums', [
        'correct', 'wrong', 'skipped', 'invalid', 'failed', 'unattempted', 'renormalized', 'brier', 'nll',
        'levels', 'ordinal_error', 'score_error', 'soft_answered', 'soft_unanswered', 'tvd', 'soft_accuracy',
        'brier_vs_soft', 'metered', 'input_tokens', 'flipped', 'unflipped', 'under_laya_rules'
    ]) }}
),

families as (
    select
        {{ grain() }},
        avg({{ ratio('correct', 'correct + wrong + skipped') }} order by class) as macro_accuracy,
        min(correct + wrong + skipped) as smallest_family
    from ({{ class_totals('sums', ['correct', 'wrong', 'skipped']) }})
    group by {{ grain() }}
),

bins as materialized (
    select
        *,
        bin_right + bin_wrong as size,
        confidence_right + confidence_wrong as bin_confidence
    from ({{ class_totals('sums', ['bin_right', 'bin_wrong', 'confidence_right', 'confidence_wrong']) }})
),

calibration as (
    {{ calibration_of('bins') }}
),

-- Laya's macro F1 is over the candidates' places, and over valid answers only.
places as (
    select
        {{ grain() }},
        avg({{ f1() }} order by class) as macro_f1,
        if(count(*) = 1, 0, min(tp + fn)) as smallest_place
    from (
        select
            *,
            place_right as tp,
            place_wrong as fn,
            place_mistaken as fp
        from ({{ class_totals('sums', ['place_right', 'place_wrong', 'place_mistaken']) }})
    )
    group by {{ grain() }}
),

classes as materialized (
    {{ class_totals('sums', ['tp', 'fp', 'fn']) }}
),

balance as (
    select
        {{ grain() }},
        avg({{ recall() }} order by class) as balanced_accuracy,
        if(count(nullif(tp + fn, 0)) = 1, 0, min(nullif(tp + fn, 0))) as smallest_class,
        {{ ratio('max(tp + fn)', 'sum(tp + fn)') }} as majority_class_accuracy
    from classes
    group by {{ grain() }}
),

figures as materialized (
    select
        *,
        examples - unattempted as attempted,
        attempted - failed - invalid as valid,
        {{ ratio('correct', 'correct + wrong + skipped') }} as accuracy,
        {{ ratio('tvd', 'soft_answered') }} as mean_tvd
    from ({{ joined_by_grain('totals', [
        'families', 'calibration', 'places', 'balance', ref('decision_ranks'), ref('decision_latencies'),
        ref('decision_paraphrases'), ref('decision_refits')
    ]) }})
),

sets as materialized (
    {{ suite_sets('figures') }}
),

buckets as (
    select * replace ('refit_bucket' as slice_by, class as slice)
    from ({{ class_totals('sums', ['fitted', 'temperature']) }})
    where slice_by = 'all'
),

application_classes as (
    select classes.* replace ('suite/class' as slice_by, classes.slice || '/' || classes.class as slice)
    from classes
    inner join totals
        on
            classes.run_id = totals.run_id and classes.slice_by = totals.slice_by
            and classes.slice = totals.slice
    where
        classes.slice_by = 'suite' and classes.tp + classes.fn > 0
        and totals.under_laya_rules > 0 and {{ is_application('classes.slice') }}
),

tiers as (
    {{ public_axes('figures') }}
),

reliability as (
    {{ classes_as_slices('bins', 'confidence_bin') }}
),

systems as (
    {{ published_systems('sums') }}
),

published as (
    {{ classes_as_slices('systems', 'published') }}
)

{{ metric_rows(
    'figures',
    scores={
        'accuracy': proportion('correct', 'correct + wrong + skipped'),
        'accuracy_attempted': proportion('correct', 'correct + wrong'),
        'macro_accuracy': macro_mean('macro_accuracy', 'smallest_family'),
        'balanced_accuracy': macro_mean('balanced_accuracy', 'smallest_class'),
        'majority_class_accuracy': 'majority_class_accuracy',
        'macro_f1': macro_mean('macro_f1', 'smallest_place'),
        'acc_at_50_coverage': 'acc_at_50_coverage',
        'acc_at_80_coverage': 'acc_at_80_coverage',
        'coverage': proportion('attempted', 'examples'),
        'operational_success': proportion('attempted - failed', 'attempted'),
        'schema_validity': proportion('valid', 'attempted'),
        'schema_validity_strict': proportion('valid - renormalized', 'attempted')
    },
    errors={
        'ece': {'value': 'ece', 'noise': 'calibrated_ece'},
        'brier': share('brier', 'scored'),
        'nll': ratio('nll', 'scored'),
        'aurc': 'aurc',
        'ordinal_mae': share('ordinal_error', 'levels'),
        'score_mae': share('score_error', 'levels')
    },
    counts={
        'support': 'examples',
        'attempted': 'attempted',
        'correct': 'correct',
        'valid': 'valid',
        'renormalized': 'renormalized',
        'invalid': 'invalid',
        'failed': 'failed',
        'unanswered': 'examples - valid'
    }
) }}
union all
{{ metric_rows(
    'figures',
    scores={'soft_accuracy': share('soft_accuracy', 'soft_answered')},
    errors={'brier_vs_soft': share('brier_vs_soft', 'soft_answered'), 'tvd': share('tvd', 'soft_answered')},
    where='soft_answered + soft_unanswered > 0'
) }}
union all
{{ metric_rows(
    'figures',
    scores={
        'paraphrase_agreement': ratio('agreeing', 'both_valid'),
        'paraphrase_agreement_ci_low': share_bound('agreeing', 'both_valid', '-'),
        'paraphrase_agreement_ci_high': share_bound('agreeing', 'both_valid', '+'),
        'paraphrase_both_correct': ratio('both_correct', 'pairs'),
        'paraphrase_both_correct_ci_low': share_bound('both_correct', 'pairs', '-'),
        'paraphrase_both_correct_ci_high': share_bound('both_correct', 'pairs', '+')
    },
    counts={'paraphrase_pairs': 'pairs', 'paraphrase_pairs_valid': 'both_valid'},
    where='pairs > 0'
) }}
union all
{{ metric_rows(
    'figures',
    seconds={
        'latency_p50_s': 'raw[1]',
        'latency_p95_s': 'raw[2]',
        'warm_latency_p50_s': 'warm[1]',
        'warm_latency_p95_s': 'warm[2]',
        'first_decision_s': 'first_seconds',
        'assumed_latency_p50_s': assumed_latency('raw[1]'),
        'assumed_latency_p95_s': assumed_latency('raw[2]')
    },
    where='calls > 0'
) }}
union all
{{ metric_rows('figures', counts={'mean_input_tokens': 'input_tokens / metered'}, where='metered > 0') }}
union all
{{ metric_rows(
    'tiers',
    scores={
        'public_intelligence': 'intelligence',
        'public_calibration': '(sureness + coalesce(fidelity, sureness)) / 2',
        'public_speed_raw': '(' ~ speed_of('p50') ~ ' + ' ~ speed_of('p95') ~ ') / 2',
        'public_speed_assumed':
            '(' ~ speed_of(assumed_latency('p50')) ~ ' + ' ~ speed_of(assumed_latency('p95')) ~ ') / 2'
    }
) }}
union all
{{ metric_rows(
    'reliability',
    scores={'accuracy': proportion('bin_right', 'size'), 'mean_confidence': share('bin_confidence', 'size')},
    counts={'support': 'size'},
    n='size'
) }}
union all
-- Another system's accuracy is a claim, so that nothing ranks or draws it as one of this run's scores.
select claims.* replace ('claim' as kind)
from ({{ metric_rows(
    'published', scores={'reference_accuracy': proportion('correct', 'planned')}, n='planned'
) }}) as claims
union all
{{ metric_rows(
    'published',
    counts={
        'reference_attempted': 'planned - unattempted',
        'reference_correct': 'correct',
        'reference_failed': 'failed',
        'both_correct': 'both_correct',
        'run_only_correct': 'run_correct - both_correct',
        'reference_only_correct': 'correct - both_correct',
        'both_wrong': 'planned - correct - run_correct + both_correct'
    },
    n='planned'
) }}
union all
{{ metric_rows(
    'figures',
    errors={
        'ece_shipped': {'value': 'ece_shipped', 'no_interval': inflated},
        'ece_refit': 'ece_refit',
        'nll_shipped': 'nll_shipped',
        'nll_refit': 'nll_refit',
        'brier_shipped': 'brier_shipped',
        'brier_refit': 'brier_refit'
    },
    counts={'n_fit': 'n_fit', 'n_heldout': 'n_heldout'},
    n='n_heldout',
    where='n_heldout > 0'
) }}
union all
{{ metric_rows(
    'buckets', counts={'temperature': 'round(temperature / fitted, 4)'}, n='fitted', where='temperature > 0'
) }}
union all
{{ metric_rows(
    'figures',
    errors={'flip_rate': proportion('flipped', 'flipped + unflipped')},
    counts={'flips': 'flipped', 'flip_pairs': 'flipped + unflipped'},
    n='(flipped + unflipped)',
    where='flipped + unflipped > 0'
) }}
union all
{{ metric_rows(
    'sets',
    scores={'mean_accuracy': 'mean_accuracy'},
    errors={'mean_ece': {'value': 'mean_ece', 'no_interval': inflated}},
    counts={'parts': 'parts'}
) }}
union all
{{ metric_rows(
    'sets',
    scores={'english_accuracy': 'english_accuracy', 'other_languages_accuracy': 'other_languages_accuracy'},
    counts={'languages': 'languages', 'languages_above_15_percent': 'languages_above'},
    where='languages > 0'
) }}
union all
{{ metric_rows(
    'sets',
    errors={
        'mean_ece_shipped': {'value': 'mean_ece_shipped', 'no_interval': inflated},
        'mean_ece_refit': 'mean_ece_refit',
        'mean_nll_shipped': 'mean_nll_shipped',
        'mean_nll_refit': 'mean_nll_refit'
    },
    counts={'refit_parts': 'refit_parts'},
    where='refit_parts > 0'
) }}
union all
{{ metric_rows('application_classes', scores={'recall': proportion('tp', 'tp + fn')}, n='(tp + fn)') }}
union all
{{ class_match_metric_rows('classes', one_per_example=true) }}
