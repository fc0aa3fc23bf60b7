with judged as materialized (
    select
        systems.board,
        systems.system,
        systems.is_ranked,
        outcomes.run_id,
        outcomes.example_id,
        outcomes.example_index,
        outcomes.prediction is null as has_failed,
        outcomes.is_correct,
        outcomes.loss,
        coalesce(not outcomes.is_correct, outcomes.loss > 0) as is_wrong
    from {{ ref('outcomes') }} as outcomes
    inner join {{ source('dashboard', 'systems') }} as systems on outcomes.run_id = systems.run_id
),

-- Where a score is graded, nearly every example has some loss. So only a run's worst tenth counts here.
worst as (
    select
        board,
        example_id,
        coalesce(
            not is_correct,
            loss > 0 and cume_dist() over (partition by system order by loss nulls first) > 0.9,
            false
        ) as is_among_worst
    from judged
    where is_ranked
),

wrong_in_all as (
    select
        board,
        example_id
    from worst
    group by board, example_id
    having bool_and(is_among_worst)
),

members as (
    select
        run_id,
        example_index,
        'slice' as kind,
        slice_by as first_name,
        slice as second_name
    from {{ ref('slice_examples') }}
    union all
    select distinct
        run_id,
        example_index,
        'cell' as kind,
        gold as first_name,
        predicted as second_name
    from {{ ref('label_pairs') }}
    union all
    select
        run_id,
        example_index,
        'outcome' as kind,
        unnest([
            case when is_wrong then 'wrong' when not is_wrong then 'right' end, if(has_failed, 'failed', null)
        ]) as first_name,
        null as second_name
    from judged
    union all
    select
        judged.run_id,
        judged.example_index,
        'outcome' as kind,
        'wrong in all' as first_name,
        null as second_name
    from judged
    inner join wrong_in_all
        on judged.board = wrong_in_all.board and judged.example_id = wrong_in_all.example_id
),

placed as (
    select
        systems.run_id,
        systems.system,
        filters.place,
        filters.kind,
        filters.first_name,
        filters.second_name
    from {{ source('dashboard', 'filters') }} as filters
    inner join {{ source('dashboard', 'systems') }} as systems on filters.board = systems.board
    where filters.condition is null
)

select
    placed.system,
    members.example_index,
    placed.place
from members
inner join placed
    on
        members.run_id = placed.run_id
        and members.kind = placed.kind
        and members.first_name is not distinct from placed.first_name
        and members.second_name is not distinct from placed.second_name
union all
select
    system,
    example_index,
    place
from {{ source('dashboard', 'selected') }}
