{% set margins = 'sqrt(abs((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn)))' %}
{% set statistics = [
    'weighted_score', 'weight', 'unweighted_score', 'scored', 'left_out', 'positives', 'tp'
] %}

with totals as (
    {{ totals(ref('imported_sums'), []) }}
),

figure_totals as (
    {{ class_totals(ref('imported_sums'), statistics) }}
),

joined as (
    select * from figure_totals  -- noqa: RF02
    inner join totals using ({{ grain() }})  -- noqa: ST07
),

figures as (
    select
        *,
        split_part(class, ' ', 1) as aggregation,
        split_part(class, ' ', 2) as kind,
        split_part(class, ' ', 3) = 'true' as is_headline,
        regexp_replace(class, '^(\S+ ){3}', '') as metric,
        {{ ratio('weighted_score', 'weight') }} as mean,
        positives - tp as fn,
        weighted_score - tp as tn,
        weight - positives - tn as fp
    from joined
),

-- Where F1 or the correlation is 0 / 0, the tool reports 0, and this is its figure.
combined as (
    select
        *,
        case aggregation
            when 'mean' then mean
            when 'percent' then 100 * mean
            when 'bits_per_byte' then -mean / ln(2)
            when 'f1' then coalesce({{ f1() }}, 0)
            when 'matthews_corrcoef' then coalesce({{ ratio('tp * tn - fp * fn', margins) }}, 0)
            else exp(least(-mean, 700))
        end as value
    from figures
),

headlines as (
    select * from combined
    where is_headline
)

{{ metric_rows('totals', counts={'support': 'examples'}) }}
union all by name
select
    {{ grain() }},
    examples::bigint as n,
    metric,
    kind,
    value,
    if(aggregation = 'mean', examples, null) as denominator
from combined
where metric not in ('score', 'score_with_failures', 'support')
union all by name
-- inspect_ai leaves out an epoch that crashed, which flatters the model. There is then no `score`.
select
    {{ grain() }},
    totals.examples::bigint as n,
    'score' as metric,
    coalesce(headlines.kind, 'score') as kind,
    if(headlines.left_out = 0, headlines.value, null) as value,
    if(headlines.aggregation = 'mean', totals.examples, null) as denominator
from totals
left join headlines using ({{ grain() }})  -- noqa: ST07
union all by name
select
    {{ grain() }},
    examples::bigint as n,
    'score_with_failures' as metric,
    kind,
    if(aggregation = 'percent', 100, 1) * unweighted_score / (scored + left_out) as value,
    if(aggregation = 'mean', examples, null) as denominator
from headlines
where kind = 'score' and left_out > 0
