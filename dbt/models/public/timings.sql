select
    run_id,
    * exclude (run_id)
from {{ source('lake', 'timings') }}
