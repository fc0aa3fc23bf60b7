{% set miss = '(p - (place = gold_place)::int)' %}
{% set summed_over_candidates = {
    'brier': (miss ~ ' * ' ~ miss, 'is_scored'),
    'expected_level': (
        'p * ' ~ level_of('labels[place]', 'place'),
        "is_scored and (question_type = 'score' or gold_score is not null)"
    ),
    'tvd': ('abs(p - soft[place]) / 2', 'soft is not null'),
    'soft_accuracy': ('p * soft[place] / soft_total', 'soft is not null'),
    'brier_vs_soft': ('(p - soft[place] / soft_total) ^ 2', 'soft is not null')
} %}
{% set candidate_sums %}
    {% for name, (term, condition) in summed_over_candidates.items() %}
        {{ over_candidates(term, condition) }} as {{ name }}{{ ',' if not loop.last }}
    {% endfor %}
{% endset %}

with answers as (
    select
        *,
        is_valid and gold_label is not null as is_scored,
        gold_label is not null and (outcome != 'unattempted' or unattempted = 'wrong') as is_counted,
        case when is_scored then gold_probabilities end as soft,
        list_sum(gold_probabilities) as soft_total,
        case when diagnostics then list_max(logits) end as top_logit
    from {{ ref('decision_answers') }}
),

measured as materialized (
    select
        * exclude (labels, probabilities, logits, gold_probabilities, soft),
        gold_probabilities is not null as has_soft,
        {{ logit_margins() }} as margins,
        lpad({{ confidence_bin('confidence') }}::varchar, 2, '0') as bin,
        {{ log_loss('probabilities[gold_place]') }} as nll,
        {{ candidate_sums }}  -- noqa: PRS, LT02
    from answers
),

published_outcomes as (
    select
        run_id,
        example_index,
        is_correct,
        unnest(published) as reference
    from measured
),

label_pairs as (
    select
        run_id,
        example_index,
        gold_label as gold_class,
        predicted_label as predicted_class
    from measured
    where is_counted
)

{% set gold_level = level_of('gold_label', 'gold_place') %}
{% set by_rightness = "case when is_correct then '%s_right' else '%s_wrong' end" %}

{# The statistic, its class, its value, and the decisions that have it. #}
{% set statistics = [
    (
        "case when is_correct then 'correct' when outcome = 'unattempted' then 'skipped' else 'wrong' end",
        'family', '1', 'is_counted'
    ),
    (
        "case when is_renormalized then 'renormalized' else outcome end",
        'null', '1', 'is_renormalized or not is_valid'
    ),
    ("'brier'", 'null', 'brier', 'is_scored'),
    ("'nll'", 'null', 'nll', 'is_scored'),
    (by_rightness % ('bin', 'bin'), 'bin', '1', 'is_scored'),
    (by_rightness % ('confidence', 'confidence'), 'bin', 'confidence', 'is_scored'),
    (by_rightness % ('place', 'place'), 'gold_place', '1', 'is_scored'),
    ("'place_mistaken'", 'predicted_place', '1', 'is_scored and not is_correct'),
    ("'levels'", 'null', '1', 'expected_level is not null'),
    ("'ordinal_error'", 'null', 'abs(expected_level - ' ~ gold_level ~ ')', 'expected_level is not null'),
    (
        "'score_error'", 'null', 'abs(expected_level - coalesce(gold_score, ' ~ gold_level ~ '))',
        'expected_level is not null'
    ),
    ("case when is_scored then 'soft_answered' else 'soft_unanswered' end", 'null', '1', 'has_soft'),
    ("'tvd'", 'null', 'tvd', 'tvd is not null'),
    ("'soft_accuracy'", 'null', 'soft_accuracy', 'tvd is not null'),
    ("'brier_vs_soft'", 'null', 'brier_vs_soft', 'tvd is not null'),
    (
        "if(is_correct, 'paraphrase_right:', 'paraphrase_wrong:') || coalesce(predicted_label, '')",
        'paraphrase_group', '1', 'paraphrase_group is not null'
    ),
    ("if(example_index = 0, 'first_seconds', 'seconds')", 'null', 'seconds', 'seconds is not null'),
    ("'metered'", 'null', '1', 'input_tokens is not null'),
    ("'input_tokens'", 'null', 'input_tokens', 'input_tokens is not null'),
    ("'under_laya_rules'", 'null', '1', has_laya_rules()),
] %}

{% for statistic, class, value, condition in statistics %}
    select
        run_id,
        example_index,
        {{ class }}::varchar as class,
        {{ statistic }} as statistic,
        ({{ value }})::double as value
    from measured
    where {{ condition }}
    union all
{% endfor %}
select
    run_id,
    example_index,
    reference.system as class,
    'published_' || reference.outcome || if(is_correct, '_run_right', '_run_wrong') as statistic,
    1::double as value
from published_outcomes
union all
({{ refit_statistics('measured', source('lake', 'decision')) }})  -- noqa: PRS
union all
{{ flip_statistics('measured') }}
union all
{{ label_statistics('label_pairs', one_per_example=true) }}
