{{ config(materialized='table') }}

-- A model states a metric's interval as two more rows, `<metric>_ci_low` and `<metric>_ci_high`.
with figures as (
    select
        *,
        regexp_matches(metric, '_ci_(low|high)$') as is_bound
    from {{ ref('scored_metrics') }}
),

intervals as (
    select
        run_id,
        slice_by,
        slice,
        regexp_replace(figures.metric, '_ci_(low|high)$', '') as metric,
        max(value) filter (suffix(figures.metric, '_ci_low')) as ci_low,
        max(value) filter (suffix(figures.metric, '_ci_high')) as ci_high,
        max(no_interval) as no_interval
    from figures
    where is_bound
    group by all
)

select
    figures.run_id,
    runs.name,
    runs.suite,
    runs.task,
    runs.provider,
    figures.slice_by,
    figures.slice,
    figures.metric,
    figures.kind,
    figures.value,
    intervals.ci_low,
    intervals.ci_high,
    figures.n,
    intervals.no_interval
from figures
inner join {{ ref('runs') }} as runs on figures.run_id = runs.run_id
left join intervals
    on
        figures.run_id = intervals.run_id
        and figures.slice_by = intervals.slice_by
        and figures.slice = intervals.slice
        and figures.metric = intervals.metric
where not figures.is_bound
order by runs.committed_at, figures.slice_by, figures.slice, figures.metric
