select
    statistic,
    min(class) as first_class
from {{ source('resampling', 'bucket_totals') }}
where slice_by = 'all'
group by statistic
having count(distinct class) > getvariable('most_classes')
