select * from {{ ref('runs') }}  -- noqa: AM04
qualify row_number() over (partition by name order by committed_at desc, run_id desc) = 1
