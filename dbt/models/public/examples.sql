select
    run_id,
    example_id,
    example_index,
    input,
    gold,
    slices,
    columns
from {{ ref('predictions') }}
where sample = 0
