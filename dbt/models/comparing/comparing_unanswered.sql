-- A reply that was invalid, or an input that was refused, is the model's own answer.
with examples as (
    select
        example_id,
        bool_or(not has_prediction and coalesce(failure, 'error') in ('error', 'timeout')) filter (
            run_id = getvariable('baseline')
        ) and bool_or(has_prediction) filter (run_id = getvariable('candidate')) as is_unanswered
    from {{ source('lake', 'predictions') }}
    group by example_id
)

select
    coalesce(list(example_id) filter (is_unanswered), []) as example_ids,
    avg(is_unanswered::int) as share
from examples
