{% set is_wanted = 'coalesce(wanted_precision, wanted_recall) is not null' %}
{# Of the thresholds that reach what is wanted, the best by the other measure, and of those the lowest. #}
{% set operating_points %}
    with wanted as (
        select distinct ranking, all_positives, wanted_precision, wanted_recall
        from lists
        where {{ is_wanted }}
    ),

    chosen as (
        select
            ranking,
            max((if(wanted_precision is null, level_precision, tp / all_positives), -score)) as best
        from levels
        inner join wanted using (ranking)
        where isfinite(score) and (level_precision >= wanted_precision or tp / all_positives >= wanted_recall)
        group by ranking
    )

    select
        ranking,
        0 - best[2] as threshold,
        -- Flagging nothing has no false alarm, and finds nothing.
        if(wanted_precision is null, null, coalesce(best[1], 0)) as recall_at_precision,
        if(wanted_recall is null, null, best[1]) as precision_at_recall
    from wanted
    left join chosen using (ranking)
{% endset %}

select * from {{ roc_sums(
    ref('binary_points'),
    extra=operating_points,
    extra_names=['threshold', 'recall_at_precision', 'precision_at_recall'],
    needs_levels=is_wanted
) }}
union all by name
-- A figure that was asked for is shown even where it is undefined. The run's own threshold goes with it.
select distinct
    {{ grain() }},
    if(wanted_precision is null, 'wanted_recall', 'wanted_precision') as statistic,
    [coalesce(wanted_precision, wanted_recall), fixed_threshold] as samples
from {{ ref('binary_points') }}
where {{ is_wanted }}
