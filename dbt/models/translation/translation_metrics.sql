with totals as (
    {{ totals(ref('translation_sums'), [
        'matches_1', 'matches_2', 'matches_3', 'matches_4',
        'predicted_1', 'predicted_2', 'predicted_3', 'predicted_4', 'reference_tokens'
    ]) }}
),

scored as (
    {{ with_bleu('totals') }}
),

chrf_orders as (
    {{ class_totals(ref('translation_sums'), ['chrf_matches', 'chrf_predicted', 'chrf_reference']) }}
),

chrf_variants as (
    select
        {{ grain() }},
        split_part(class, ' ', 1) as variant,
        list([chrf_matches, chrf_predicted, chrf_reference] order by class) as orders
    from chrf_orders
    group by {{ grain() }}, variant
),

chrf as (
    select
        totals.*,
        chrf_variants.variant,
        {{ chrf_score('chrf_variants.orders') }} / 100 as score
    from chrf_variants
    inner join totals using ({{ grain() }})  -- noqa: ST07
)

{{ metric_rows(
    'scored',
    scores={
        'bleu': {'value': 'bleu', 'denominator': 'examples'},
        'brevity_penalty': 'brevity_penalty',
        'precision_1': share('matches_1', 'predicted_1'),
        'precision_2': share('matches_2', 'predicted_2'),
        'precision_3': share('matches_3', 'predicted_3'),
        'precision_4': share('matches_4', 'predicted_4'),
    },
    counts={'support': 'examples', 'predicted_tokens': 'predicted_1', 'reference_tokens': 'reference_tokens'}
) }}
{% for variant in ['chrf', 'chrf++'] %}
    union all
    {{ metric_rows(
        'chrf',
        scores={variant: {'value': 'score', 'denominator': 'examples'}},
        where="variant = '" ~ variant ~ "'"
    ) }}
{% endfor %}
