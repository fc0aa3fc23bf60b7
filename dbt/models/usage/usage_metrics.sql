{% set amounts = ['prompt_tokens', 'completion_tokens', 'cached_tokens', 'reasoning_tokens', 'cost'] %}

-- Examples with equal inputs share an answer, which was paid for once.
with answers as (
    select distinct
        run_id,
        input_digest,
        sample,
        usage
    from {{ source('lake', 'predictions') }}
    where usage is not null
),

calls as (
    select
        run_id,
        unnest(usage, recursive := true)  -- noqa: AL03
    from answers
),

-- A sum of some of the calls would pass for the whole. Servers leave out only the parts that are zero.
totals as (
    select
        run_id,
        count(*) as call_count,
        if(count(prompt_tokens) = call_count, sum(prompt_tokens), null) as prompt_tokens,
        if(count(completion_tokens) = call_count, sum(completion_tokens), null) as completion_tokens,
        sum(cached_tokens) as cached_tokens,
        sum(reasoning_tokens) as reasoning_tokens,
        if(count(cost) = call_count, sum(cost::decimal(38, 15)), null) as cost
    from calls
    group by run_id
),

amounts as (
    select
        run_id,
        call_count,
        unnest({{ amounts }}) as metric,
        unnest([{{ amounts | join(', ') }}]::double[]) as value
    from totals
)

select
    run_id,
    'all' as slice_by,
    'all' as slice,
    metric,
    'usage' as kind,
    value,
    call_count as n
from amounts
where value is not null or metric not in ('cached_tokens', 'reasoning_tokens')
