with statistics as (
    select * from {{ ref('translation_bleu') }}
    union all by name
    select * from {{ ref('translation_chrf') }}
)

select
    run_id,
    example_index,
    class,
    statistic,
    value::double as value
from statistics
