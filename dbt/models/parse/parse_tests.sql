{{ config(materialized='ephemeral') }}

with tests as (
    select
        run_id,
        example_index,
        math,
        short_output,
        failure,
        unnest(gold) as test,
        generate_subscripts(gold, 1) as test_number
    from {{ source('lake', 'parse') }}
),

-- Start from the tests: one with no output must fail, even if it asks for something to be absent.
attempts as (
    select
        tests.run_id,
        tests.example_index,
        tests.test_number,
        tests.test['id'] as test_id,
        tests.test['split'] as split,
        tests.test['type'] as type,
        tests.failure,
        tried.output_number,
        tried.official_reason,
        tried.output_number is not null
        and tests.test['type'] = 'math'
        and tests.math != 'rendered' as is_unsupported,
        coalesce(
            tried.official_reason,
            case when tried.is_too_short and tests.short_output = 'fail' then 'output_too_short' end
        ) as repeat_reason
    from tests
    left join {{ ref('parse_attempts') }} as tried
        on
            tests.run_id = tried.run_id
            and tests.example_index = tried.example_index
            and tests.test_number = tried.test_number
)

select
    run_id,
    example_index,
    test_id,
    split,
    type,
    count(output_number) as repeats,
    repeats - count(repeat_reason) as repeats_passed,
    repeats = 0 as without_output,
    is_unsupported as unsupported,
    not unsupported and 2 * repeats_passed > repeats as passed,
    not unsupported and 2 * (repeats - count(official_reason)) > repeats as official_passed,
    not unsupported and not passed as failed,
    case
        when without_output then coalesce('parser_' || failure, 'no_output')
        when unsupported then 'math_not_rendered'
        when failed then arg_min(repeat_reason, output_number)
    end as reason
from attempts
group by run_id, example_index, test_number, test_id, split, type, failure, is_unsupported
