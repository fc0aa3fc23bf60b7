-- Chunks are merged, and totals rounded to a multiple of 2^-24. As doubles, they then add up exactly.
select
    slice_by,
    slice,
    class,
    statistic,
    bucket,
    round(sum(fixed_point_total)::double / {{ fixed_point_unit() }} * 16777216) / 16777216 as total,
    getvariable('is_clustered') as is_clustered
from {{ source('resampling', 'run_sums') }}
group by slice_by, slice, class, statistic, bucket
having total != 0
