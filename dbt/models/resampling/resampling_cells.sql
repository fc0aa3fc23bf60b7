{% set cell = 'slice_by, slice, class, statistic' %}

with totals as (
    select * from {{ source('resampling', 'resampled_totals') }}
),

places as (
    select
        bucket,
        row_number() over (order by bucket) as place,
        count(*) over () as place_count
    from totals
    group by bucket
),

-- Totals add up exactly, so the order within these two lists doesn't matter, as long as it is the same.
listed as materialized (
    select
        {{ cell }},
        list(places.place) as cell_places,
        list(totals.total) as amounts,
        count(*) * 12 > any_value(places.place_count) as is_dense
    from totals
    inner join places on totals.bucket = places.bucket
    group by {{ cell }}
),

dense as materialized (
    select
        *,
        row_number() over () as cell
    from listed
    where is_dense
),

entries as (
    select
        cell,
        unnest(cell_places) as place,
        unnest(amounts) as total
    from dense
),

-- A cell that is in many buckets gets a total for each, since a plain dot product is much the fastest.
padded as (
    select
        dense.cell,
        list(coalesce(entries.total, 0) order by places.place) as amounts
    from dense
    cross join places
    left join entries on dense.cell = entries.cell and places.place = entries.place
    group by dense.cell
),

cells as (
    select
        {{ cell }},
        cell_places as places,
        amounts
    from listed
    where not is_dense
    union all
    select
        {{ cell }},
        null as places,
        padded.amounts
    from dense
    inner join padded on dense.cell = padded.cell
)

-- The work is cells times resamples, so thousands of classes or slices get fewer. Past the most cells, they
-- get only the few that `resampling_extension` needs to see which figures don't depend on the classes.
select
    *,
    case
        when count(*) over slicing > getvariable('most_cells') then getvariable('probes')
        else least(
            getvariable('resamples'),
            greatest({{ fewest_resamples() }}, getvariable('budget') // count(*) over slicing)
        )
    end::integer as resamples
from cells
window slicing as (partition by slice_by)
