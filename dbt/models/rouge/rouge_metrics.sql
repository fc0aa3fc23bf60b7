-- Each statistic is a score of one example, and the metric of the same name is its mean.
with totals as (
    {{ totals(ref('rouge_sums'), []) }}
),

scores as (
    select
        {{ grain() }},
        statistic,
        sum(fixed_point_total)::double / {{ fixed_point_unit() }} as total
    from {{ ref('rouge_sums') }}
    where statistic != 'examples'
    group by {{ grain() }}, statistic
)

{{ metric_rows('totals', counts={'support': 'examples'}) }}
union all
select
    {{ grain() }},
    totals.examples::bigint as n,
    scores.statistic as metric,
    'score' as kind,
    {{ ratio('scores.total', 'totals.examples') }} as value
from scores
inner join totals using ({{ grain() }})
