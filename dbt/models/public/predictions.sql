select
    run_id,
    example_id,
    example_index,
    input,
    gold,
    prediction,
    failure,
    error,
    details,
    slices,
    coalesce(to_json(columns), to_json(slices), '{}'::json) as columns,
    coalesce(sample, 0) as sample,
    answer::json as answer
from {{ source('lake', 'predictions') }}
