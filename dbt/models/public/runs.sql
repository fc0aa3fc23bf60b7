select * exclude (scorer, leaderboard)  -- noqa: AM04
from {{ source('lake', 'runs') }}
