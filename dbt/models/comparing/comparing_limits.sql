select
    limits.metric,
    limits.side,
    limits.bound,
    candidate.kind,
    candidate.value,
    -- DuckDB's NaN is greater than every number.
    coalesce(
        isfinite(candidate.value)
        and if(limits.side = 'min', 1, -1) * (candidate.value - limits.bound) >= -1e-12,
        false
    ) as passes
from {{ source('comparing', 'limits') }} as limits
inner join {{ source('comparing', 'candidate_metrics') }} as candidate
    on limits.metric = candidate.metric and candidate.slice_by = 'all'
order by limits.metric, limits.side
