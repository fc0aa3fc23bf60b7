select
    run_id,
    unit,
    gold,
    predicted,
    count(*) as pair_count,
    pair_count / sum(pair_count) over (partition by run_id, gold) as share
from {{ ref('label_pairs') }}
group by run_id, unit, gold, predicted
