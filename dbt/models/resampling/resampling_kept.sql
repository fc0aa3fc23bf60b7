select
    figures.run_id,
    figures.metric,
    figures.units::double as units,
    replicates.resample,
    replicates.value
from {{ source('resampling', 'replicates') }} as replicates
inner join {{ source('resampling', 'figures') }} as figures on replicates.figure = figures.figure
where figures.slice_by = 'all'
order by figures.metric, replicates.resample
