{{ config(materialized='table') }}

select
    statistics.run_id,
    examples.example_id,
    statistics.example_index,
    statistics.statistic,
    statistics.class,
    sum(statistics.value) as value
from {{ ref('scored_statistics') }} as statistics
inner join {{ source('lake', 'predictions') }} as examples
    on statistics.run_id = examples.run_id and statistics.example_index = examples.example_index
group by all
