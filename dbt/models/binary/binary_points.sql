with points as (
    select
        run_id,
        slice_group,
        bucket,
        null as class,
        coalesce(examples.gold = positive, false) as gold,
        -- A missing score ranks where it does the most harm.
        coalesce(prediction, if(examples.gold = positive, '-infinity', 'infinity')::double) as score
    from ({{ with_buckets(source('lake', 'binary'), ['gold', 'prediction', 'positive']) }}) as examples
),

wanted as (
    select distinct
        run_id,
        "precision" as wanted_precision,
        recall as wanted_recall,
        threshold as fixed_threshold
    from {{ source('lake', 'binary') }}
)

select
    listed.*,
    wanted.wanted_precision,
    wanted.wanted_recall,
    wanted.fixed_threshold
from {{ points_by_slice('points', source('lake', 'binary')) }} as listed
inner join wanted on listed.run_id = wanted.run_id
