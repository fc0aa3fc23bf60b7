with sizes as (
    select * from {{ source('dashboard', 'sizes') }}
),

-- Where everything fits, nothing has to be put in order.
answers as materialized (
    select
        board,
        system,
        example_id,
        example_index,
        prediction is null as has_failed,
        score,
        loss
    from {{ source('dashboard', 'answers') }}
    where (select sum(sizes.bytes) from sizes) > getvariable('room')
),

ranked as materialized (
    select
        board,
        example_id,
        row_number() over (
            partition by board
            order by count_if(has_failed) desc, round(avg(loss), 9) desc, min(example_index) asc
        ) as by_loss,
        row_number() over (
            partition by board order by max(score) - min(score) desc, min(example_index) asc
        ) as by_difference,
        max(score) > min(score) as differs
    from answers
    group by board, example_id
),

-- Within a board, `by_loss` stands for the example, since a number is quicker to sort and join than an id.
ranked_answers as (
    select
        answers.board,
        answers.system,
        answers.example_index,
        ranked.by_loss
    from answers
    inner join ranked on answers.board = ranked.board and answers.example_id = ranked.example_id
),

-- At each turn a board takes its next ten by loss and by difference, and each filter its next one.
turns as (
    select
        ranked_answers.board,
        ranked_answers.by_loss,
        dense_rank() over (partition by memberships.place order by ranked_answers.by_loss) as turn
    from ranked_answers
    inner join {{ source('dashboard', 'memberships') }} as memberships
        on
            ranked_answers.system = memberships.system
            and ranked_answers.example_index = memberships.example_index
    union all
    select
        board,
        by_loss,
        ceil(least(by_loss, if(differs, by_difference, null)) / 10)::bigint as turn
    from ranked
),

first_turns as (
    select
        board,
        by_loss,
        min(turn) as turn
    from turns
    group by board, by_loss
),

-- Boards fill at the same pace, so what a small one doesn't need passes to the others.
queued as (
    select
        sizes.*,
        sum(sizes.bytes) over (
            partition by sizes.board order by first_turns.turn, ranked.by_loss
        ) as board_bytes
    from sizes
    left join ranked on sizes.board = ranked.board and sizes.example_id = ranked.example_id
    left join first_turns on ranked.board = first_turns.board and ranked.by_loss = first_turns.by_loss
)

select
    board,
    example_id
from queued
qualify sum(bytes) over (order by board_bytes, board) <= getvariable('room')
