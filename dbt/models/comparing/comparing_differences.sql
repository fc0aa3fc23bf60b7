with numbered as (
    select
        sides.*,
        resampled.figure,
        greatest(1, least(resampled.units, nullif(sides.n, 0)))::double as units
    from {{ source('comparing', 'sides') }} as sides
    left join {{ source('resampling', 'figures') }} as resampled
        on
            sides.slice_by = resampled.slice_by
            and sides.slice = resampled.slice
            and sides.metric = resampled.metric
),

paired as (
    select
        earlier.figure,
        earlier.resample,
        later.value - earlier.value as difference
    from {{ source('comparing', 'baseline_replicates') }} as earlier
    inner join {{ source('comparing', 'candidate_replicates') }} as later
        on earlier.figure = later.figure and earlier.resample = later.resample
),

tested as (
    {{ tested_differences('numbered', 'paired') }}
)

select
    slice_by,
    slice,
    metric,
    kind,
    n,
    baseline,
    candidate,
    delta,
    ci_low,
    ci_high,
    p_value,
    test,
    standard_error,
    units
from tested
order by slice_by != 'all', slice_by, slice, metric
