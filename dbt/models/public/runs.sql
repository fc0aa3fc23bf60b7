select * exclude (scorer)  -- noqa: AM04
from {{ source('lake', 'runs') }}
