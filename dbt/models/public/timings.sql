select
    run_id,
    * exclude (run_id)  -- noqa: AM04
from {{ source('lake', 'timings') }}
