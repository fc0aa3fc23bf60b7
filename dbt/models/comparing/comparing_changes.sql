select
    example_id,
    if((candidate < baseline) = is_lower_better, 'fixed', 'broken') as change,
    baseline,
    candidate
from {{ source('comparing', 'paired_examples') }}
where abs(candidate - baseline) > 1e-12
order by round(abs(candidate - baseline), 12) desc, len(example_id) asc, example_id asc
