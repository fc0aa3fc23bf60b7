-- An answer is in every run that reused or rescored it. One that was replaced, or whose run never finished,
-- is only among the bills.
with copies as (
    select
        runs.fingerprint,
        predictions.input_digest,
        predictions.sample,
        predictions.answered_at,
        predictions.usage,
        runs.run_id,
        runs.name,
        runs.provider,
        runs.committed_at
    from {{ source('lake', 'predictions') }} as predictions
    inner join {{ source('lake', 'runs') }} as runs on predictions.run_id = runs.run_id
    where predictions.usage is not null
    union all by name
    select * from {{ source('lake', 'bills') }}
),

calls as (
    select
        * exclude (usage),
        generate_subscripts(usage, 1) as call_number,
        unnest(usage, recursive := true)  -- noqa: AL03
    from copies
)

select
    first(run_id order by committed_at) as run_id,
    first(name order by committed_at) as name,
    first(provider order by committed_at) as provider,
    answered_at,
    any_value(prompt_tokens) as prompt_tokens,
    any_value(completion_tokens) as completion_tokens,
    any_value(cached_tokens) as cached_tokens,
    any_value(reasoning_tokens) as reasoning_tokens,
    -- Prices may have been given only to a later run, or corrected there.
    first(cost order by cost is null asc, committed_at desc) as cost
from calls
group by fingerprint, input_digest, sample, answered_at, call_number
