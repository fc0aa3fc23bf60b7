{% set figure = 'slice_by, slice, metric' %}

with
{% for side in ['baseline', 'candidate'] %}
    {{ side }} as (
        select
            slice_by,
            slice,
            regexp_replace(stored.metric, '_ci_(low|high)$', '') as metric,
            min(kind) filter (kind != 'bootstrap') as kind,
            max(n) as n,
            max(value) filter (
                isfinite(value) and not regexp_matches(stored.metric, '_ci_(low|high)$')
            ) as value,
            max(value) filter (suffix(stored.metric, '_ci_low')) as ci_low,
            max(value) filter (suffix(stored.metric, '_ci_high')) as ci_high
        from {{ source('comparing', side ~ '_metrics') }} as stored
        where kind != 'count'
        group by all
    ),
{% endfor %}

shared as (
    select slice_by from baseline
    intersect
    select slice_by from candidate
)

select
    {{ figure }},
    coalesce(baseline.kind, candidate.kind) as kind,
    greatest(baseline.n, candidate.n) as n,
    baseline.value as baseline,
    candidate.value as candidate,
    candidate.value - baseline.value as delta,
    {{ unpaired_margins('baseline', 'candidate') }}
from baseline
full outer join candidate using ({{ figure }})  -- noqa: ST07
where slice_by in (select shared.slice_by from shared)
