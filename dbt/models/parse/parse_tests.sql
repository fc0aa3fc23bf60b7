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
        run_id,
        example_index,
        test_number,
        tests.test.id as test_id,
        tests.test.split as split,
        tests.test.type as type,
        tests.failure,
        output_number,
        official_reason,
        output_number is not null and tests.test.type = 'math' and tests.math != 'rendered' as is_unsupported,
        coalesce(
            official_reason, case when is_too_short and tests.short_output = 'fail' then 'output_too_short' end
        ) as repeat_reason
    from tests
    left join {{ ref('parse_attempts') }} using (run_id, example_index, test_number)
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
