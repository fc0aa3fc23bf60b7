"""The relation `parse_verdicts`: each unit test of a parse run, beside what became of it."""

PARSE_VERDICTS = """
    with tests as (
        select run_id, example_id, unnest(gold::json[]) as test
        from examples
        where run_id in (select run_id from runs where task = 'parse')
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
        from example_scores
        where starts_with(statistic, 'test_')
        group by run_id, example_id, class
    )

    select
        run_id,
        runs.name,
        example_id as pdf,
        (test ->> 'page')::int as page,
        test_id,
        test ->> 'split' as split,
        test ->> 'type' as type,
        case when passed then 'passed' when reason = 'math_not_rendered' then 'unsupported' else 'failed' end
            as verdict,
        verdicts.* exclude (run_id, example_id, test_id),
        json_merge_patch('{}', test) as test
    from (select *, test ->> 'id' as test_id from tests)
    inner join verdicts using (run_id, example_id, test_id)
    inner join runs using (run_id)
"""
