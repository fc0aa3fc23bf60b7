{% set table = 'leaderboard, metric' %}

with figures as (
    select
        leaderboards.leaderboard,
        metrics.*,
        round(if(metrics.kind = 'score', -1, 1) * metrics.value, 12) as badness
    from {{ ref('metrics') }} as metrics
    inner join {{ ref('leaderboards') }} as leaderboards on metrics.run_id = leaderboards.run_id
    where metrics.slice_by = 'all' and metrics.kind != 'count'
),

ranked as materialized (
    select
        *,
        rank() over (partition by {{ table }} order by badness) as rank,
        row_number() over (partition by {{ table }} order by badness, name, run_id) as place,
        count(*) over (partition by {{ table }}) as run_count
    from figures
    where isfinite(value)
),

replicates as materialized (
    select * from {{ source('lake', 'stored_replicates') }}
    where run_id in (
        select ranked.run_id from ranked
        where ranked.run_count > 1
    )
),

run_units as (
    select distinct
        run_id,
        metric,
        units
    from replicates
),

-- Each run is tested against the first and against the one above it.
pairs as materialized (
    select
        row_number() over () as figure,
        lower_run.leaderboard,
        lower_run.metric,
        lower_run.kind,
        lower_run.run_count,
        lower_run.run_id,
        upper_run.run_id as upper_run_id,
        upper_run.place = 1 as is_against_first,
        upper_run.place = lower_run.place - 1 as is_against_above,
        upper_run.value as baseline,
        lower_run.value as candidate,
        lower_run.value - upper_run.value as delta,
        greatest(1, least(run_units.units, nullif(lower_run.n, 0))) as units,
        {{ unpaired_margins('upper_run', 'lower_run') }}
    from ranked as lower_run
    inner join ranked as upper_run
        on
            lower_run.leaderboard = upper_run.leaderboard
            and lower_run.metric = upper_run.metric
            and lower_run.place > 1
            and upper_run.place in (1, lower_run.place - 1)
    left join run_units on lower_run.run_id = run_units.run_id and lower_run.metric = run_units.metric
),

-- A bucket's coins are the same in every run, so equal resamples hold the same examples.
paired as (
    select
        pairs.figure,
        lower_run.resample,
        lower_run.value - upper_run.value as difference
    from pairs
    inner join replicates as lower_run on pairs.run_id = lower_run.run_id and pairs.metric = lower_run.metric
    inner join replicates as upper_run
        on
            pairs.upper_run_id = upper_run.run_id
            and pairs.metric = upper_run.metric
            and lower_run.resample = upper_run.resample
),

tested as (
    {{ tested_differences('pairs', 'paired') }}
),

-- The results chose which pairs to test, so the correction is for all the pairs that they could have chosen.
stepped as (
    select
        *,
        {{ holm_step('run_count * (run_count - 1) / 2', table) }} as step
    from tested
),

adjusted as (
    select
        *,
        {{ holm_adjusted('step', table) }} as adjusted_p_value
    from stepped
),

results as (
    select
        run_id,
        metric,
        any_value(adjusted_p_value) filter (is_against_first) as p_value,
        any_value(adjusted_p_value) filter (is_against_above) as p_value_above,
        any_value(test) filter (is_against_first) as test
    from adjusted
    group by run_id, metric
)

select
    figures.leaderboard,
    figures.metric,
    figures.run_id,
    figures.name,
    figures.provider,
    figures.kind,
    figures.value,
    figures.ci_low,
    figures.ci_high,
    ranked.rank,
    case
        when ranked.rank is null then 'undefined'
        when ranked.rank = 1 then 'best'
        when results.p_value is null then 'untested'
        when results.p_value <= {{ alpha() }} then 'worse'
        else 'not significantly worse'
    end as verdict,
    results.p_value,
    results.p_value_above,
    results.test
from figures
left join ranked on figures.run_id = ranked.run_id and figures.metric = ranked.metric
left join results on figures.run_id = results.run_id and figures.metric = results.metric
order by figures.leaderboard, figures.metric, ranked.place, figures.name
