-- A name stands for its latest run, and a suite's name for that of each of its providers.
select
    leaderboard,
    run_id
from {{ source('lake', 'runs') }}
qualify row_number() over (
    partition by leaderboard, name, if(suite is null, null, provider || options)
    order by committed_at desc, run_id desc
) = 1
