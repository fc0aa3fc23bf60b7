select * exclude (scorer) from {{ source('lake', 'runs') }}
