with runs as (
    select * from {{ ref('runs') }}
    where task = 'parse'
),

tests as (
    select
        examples.run_id,
        examples.example_id,
        runs.name,
        unnest(try_cast(examples.gold as json)::json[]) as test
    from {{ ref('examples') }} as examples
    inner join runs on examples.run_id = runs.run_id
),

verdicts as (
    select
        run_id,
        example_id,
        class as test_id,
        bool_or(statistic = 'test_passed' and value = 1) as passed,
        bool_or(statistic = 'test_official_passed' and value = 1) as official_passed,
        any_value(split_part(statistic, ':', 2)) filter (starts_with(statistic, 'test_reason:')) as reason,
        any_value(value::int) filter (statistic = 'test_repeats') as repeats,
        any_value(value::int) filter (statistic = 'test_repeats_passed') as repeats_passed
    from {{ ref('example_scores') }}
    where starts_with(statistic, 'test_')
    group by run_id, example_id, class
)

select
    tests.run_id,
    tests.name,
    tests.example_id as pdf,
    (tests.test ->> 'page')::int as page,
    verdicts.test_id,
    tests.test ->> 'split' as split,
    tests.test ->> 'type' as type,
    case
        when verdicts.passed then 'passed'
        when verdicts.reason = 'math_not_rendered' then 'unsupported'
        else 'failed'
    end as verdict,
    verdicts.passed,
    verdicts.official_passed,
    verdicts.reason,
    verdicts.repeats,
    verdicts.repeats_passed,
    json_merge_patch('{}', tests.test) as test
from tests
inner join verdicts
    on
        tests.run_id = verdicts.run_id
        and tests.example_id = verdicts.example_id
        and (tests.test ->> 'id') = verdicts.test_id
