-- With repeats, an example's score is the mean of its samples'.
with headlines as (
    select
        run_id,
        example_id,
        is_lower_better,
        avg(score) as score
    from {{ ref('example_headlines') }}
    group by run_id, example_id, is_lower_better
),

paired as (
    select
        candidate.example_id,
        candidate.is_lower_better,
        baseline.score as baseline,
        candidate.score as candidate
    from headlines as candidate
    inner join headlines as baseline on candidate.example_id = baseline.example_id
    where candidate.run_id = getvariable('candidate') and baseline.run_id = getvariable('baseline')
)

select
    example_id,
    if((candidate < baseline) = is_lower_better, 'fixed', 'broken') as change,
    baseline,
    candidate
from paired
where abs(candidate - baseline) > 1e-12
order by round(abs(candidate - baseline), 12) desc, len(example_id) asc, example_id asc
