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
            when 'bits_per_byte' then -mean / ln(2)
            when 'f1' then coalesce({{ f1() }}, 0)
            when 'matthews_corrcoef' then coalesce({{ ratio('tp * tn - fp * fn', margins) }}, 0)
            else exp(least(-mean, 700))
        end as value
    from figures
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
where metric not in ('score', 'support')
union all by name
-- inspect_ai gives the weight of an epoch that crashed to the others. In `score`, it counts as wrong.
select
    {{ grain() }},
    examples::bigint as n,
    'score' as metric,
    kind,
    case
        when left_out = 0 then value
        when kind = 'score' then unweighted_score / (scored + left_out)
    end as value,
    if(aggregation = 'mean', examples, null) as denominator
from combined
where is_headline
