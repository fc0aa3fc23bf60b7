with baseline as (
    select
        example_id,
        avg(score) as score,
        -- An outage says nothing of the baseline, so neither verdict may rest on it.
        avg(if(failure in ('error', 'timeout'), 1, score)) as best_score
    from {{ source('stopping', 'baseline_outcomes') }}
    group by example_id
),

candidate as (
    select
        run_id,
        example_id,
        avg(score) as score
    from {{ source('stopping', 'candidate_outcomes') }}
    group by run_id, example_id
)

select
    candidate.run_id,
    asking_order.place,
    asking_order.asked,
    asking_order.example_count,
    baseline.score as baseline,
    candidate.score as candidate,
    candidate.score - baseline.best_score as least_gain,
    candidate.score - baseline.score as most_gain
from candidate
inner join baseline on candidate.example_id = baseline.example_id
inner join {{ source('stopping', 'asking_order') }} as asking_order
    on candidate.example_id = asking_order.example_id
