{% set columns = 'run_id, slice_by, slice, metric, kind, value, n' %}

with built as (
    {% for scorer in scorers() | list + ['repeats', 'timing', 'usage'] %}
        select {{ columns }} from {{ ref(scorer ~ '_metrics') }}
        {{ 'union all' if not loop.last }}
    {% endfor %}
),

-- Each resample goes through its scorer's metrics model again, which is a loop that dbt can't run.
resampled as (
    select
        {{ columns }},
        no_interval
    from {{ source('lake', 'stored_metrics') }}
    where kind = 'bootstrap'
)

-- Under `--group`, an interval from resampling may take the place of one that a model states.
select
    built.*,
    null::varchar as no_interval
from built
anti join resampled
    on
        built.run_id = resampled.run_id
        and built.slice_by = resampled.slice_by
        and built.slice = resampled.slice
        and built.metric = resampled.metric
union all
select * from resampled
